# Completion for bash, and for zsh after bashcompinit. Commands and options come from the program's own help.
_cldag() {
    local line=${COMP_LINE:0:COMP_POINT} words graph
    local word=${line##* }
    if ((COMP_CWORD == 1)); then
        words=$("$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    elif [[ $word == -* ]]; then
        words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep '^  -' | grep -o -- '--[a-z-]*')
    elif [[ $word != *=* && ${COMP_WORDS[COMP_CWORD - 1]} != -* ]]; then
        for graph in "${COMP_WORDS[@]:2:COMP_CWORD-2}"; do
            [[ $graph == *.xml && -f $graph ]] || continue
            words=$(grep -oE '<(param|input|output)[^>]* name="[A-Za-z0-9_]+' "$graph" | sed 's/.*"\(.*\)/\1=/')
            compopt -o nospace 2>/dev/null
        done
    fi
    # With no match the shell offers files.
    COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _cldag cldag
