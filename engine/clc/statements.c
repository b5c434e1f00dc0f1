/* The interpreter's statements and calls. */
#include "clc/interpreter.h"

enum { DEEPEST_CALL = 32 };

static void run_if(Interpreter *in, const Ast *node)
{
    State other = state_split(in, run_condition(in, node + 1));
    run_statement(in, ast_child(node, 1));
    other = state_swap(in, other);
    if (node->child_count > 2)
        run_statement(in, ast_child(node, 2));
    state_join(in, other);
}

static Sym *case_matches(Interpreter *in, const Ast *label, Sym *value)
{
    return sym_compare(in->symbols, OP_EQ, value, run_expression(in, label + 1).at[0]);
}

static int count_cases(const Ast *node)
{
    int count = node->kind == AST_CASE;
    FOR_CHILDREN (child, node)
        count += child->kind == AST_SWITCH ? 0 : count_cases(child);
    return count;
}

static void run_switch(Interpreter *in, const Ast *node)
{
    Symbols *symbols = in->symbols;
    Sym *value = run_expression(in, node + 1).at[0], *unmatched = symbols->yes;
    const Ast *body = ast_child(node, 1);
    int cases = 0;
    FOR_CHILDREN (statement, body)
        for (const Ast *label = statement; label->kind == AST_CASE; label = ast_child(label, 1), cases++)
            if (label[1].kind != AST_NOTHING)
                unmatched = sym_all(symbols, unmatched, sym_not(symbols, case_matches(in, label, value)));
    if (body->kind != AST_BLOCK || cases != count_cases(body))
        lose_track(in, node, "it has a case inside another statement");

    const Path *before = in->state.path;
    guint breaks = in->breaks->len, escapes = in->continues->len + in->returns->len;
    State waiting = state_swap(in, (State){0});
    FOR_CHILDREN (statement, body) {
        const Ast *at = statement;
        for (; at->kind == AST_CASE; at = ast_child(at, 1)) {
            State falling = state_swap(in, waiting);
            waiting = state_split(in, at[1].kind == AST_NOTHING ? unmatched : case_matches(in, at, value));
            state_join(in, falling);
        }
        run_statement(in, at);
    }
    state_join(in, waiting);
    state_land(in, in->breaks, breaks);
    if (in->state.path && escapes == in->continues->len + in->returns->len)
        state_set_path(in, before);
}

static void run_declaration(Interpreter *in, const Ast *variable)
{
    if (variable->flags & AST_IS_LOCAL)
        return;
    Place place = place_declare(in, variable, ast_type(in->tree, variable));
    if (variable->child_count)
        place_write(in, place, run_expression(in, variable + 1), variable);
}

static void run_return(Interpreter *in, const Ast *node)
{
    Leaves value = node->child_count ? run_expression(in, node + 1) : (Leaves){0};
    if (value.count)
        place_write(
            in,
            (Place){sym_pointer(in->symbols, g_hash_table_lookup(in->memories, in->call), in->symbols->no),
                    ast_type(in->tree, in->call)},
            value, node);
    state_jump(in, in->returns);
}

void run_statement(Interpreter *in, const Ast *node)
{
    if (!in->state.path || in->findings->lost || --in->fuel <= 0)
        return;
    switch (node->kind) {
    case AST_NOTHING: break;
    case AST_BLOCK:
        FOR_CHILDREN (statement, node)
            run_statement(in, statement);
        break;
    case AST_VARIABLE: run_declaration(in, node); break;
    case AST_IF: run_if(in, node); break;
    case AST_LOOP: run_loop(in, node); break;
    case AST_SWITCH: run_switch(in, node); break;
    case AST_BREAK: state_jump(in, in->breaks); break;
    case AST_CONTINUE: state_jump(in, in->continues); break;
    case AST_RETURN: run_return(in, node); break;
    default: run_expression(in, node);
    }
}

Leaves run_function(Interpreter *in, const Ast *function, const Leaves *args, const Ast *call)
{
    bool gives = call->kind == AST_CALL && ast_type(in->tree, call)->kind != CTYPE_VOID;
    Place result = gives ? place_declare(in, call, ast_type(in->tree, call)) : (Place){0};
    if (in->calls == DEEPEST_CALL)
        lose_track(in, call, "it calls itself");
    const Ast *child = function + 1, *caller = in->call;
    for (int i = 0; i < function->child_count - 1; i++, child += child->size)
        place_write(in, place_declare(in, child, ast_type(in->tree, child)), args[i], call);

    const Path *before = in->state.path;
    guint returns = in->returns->len;
    in->call = call;
    in->calls++;
    run_statement(in, child);
    in->calls--;
    in->call = caller;
    state_land(in, in->returns, returns);
    if (in->state.path)
        state_set_path(in, before);
    return gives ? place_read(in, result, call) : leaves_new(in, 0);
}
