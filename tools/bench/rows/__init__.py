"""Every file here is a group of rows. A row yields lines of the table:

    @row("cpu")
    def doubling(bench: Bench) -> Iterator[Line]:
        a = noise(bench.size(cpu=1 << 25, gpu=1 << 28, small=100))
        ours = bench.cldag('<input name="a"/> <output name="b"/> <map out="b">2 * a</map>', "b", a=a)
        yield Line("doubling", ours, [bench.time("NumPy", lambda: 2 * a)], faster=2)

Every peer's answer is compared with cldag's, and a missing one fails the row. A row that has no such answers
calls `check` itself, and marks its line `checked`. Import a peer's
package inside the row, and make data and compile peers before the first timing, while rows still share the
machine.
"""
