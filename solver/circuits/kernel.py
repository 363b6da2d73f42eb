"""The inner loop of path tracing, on one word of vectors. Compiled, a word has 64 bits; run by Python, any number."""

from typing import Any


def simulate_and_trace(circuit: Any, word: Any, forcing: Any, scratch: Any, candidates: Any, traces: Any) -> Any:
    """Simulate each setting of the forced signals, and return the vectors that are wrong under all of them.

    The arguments are tuples of flat lists, so that numba can compile this without allocating:

    - `circuit`: each gate's form, inputs and readers, and the observed signals.
    - `word`: the healthy values; and for each observed signal the vectors that see it, that see a 1, and whose trace
      should start there. `ones` has every vector.
    - `forcing`: the faulty outputs and unknown inputs. Each takes one bit of a setting's number, in the vectors of
      its mask. There are `blocks` settings, and the `fixed` bits, which are stuck values, are set in all.
    - `candidates`: further faults. One stays `alive` only if it can mend every vector that is wrong.
    - `traces`: unless it is empty, a wrong signal of each such vector is traced back in each setting. Entry
      2 * signal + value collects the vectors whose trace meets the signal at that value.

    Where one input controls a gate, a trace goes through that input alone: while the gates on the trace keep their
    function, the signal stays wrong.
    """
    # The bits of a form: 1 for a parity, or else a disjunction; 2 unless that negates its inputs; 4 to negate it.
    forms, starts, sources, reader_starts, readers, observed = circuit
    values, seen, high, preferred, ones = word
    forced, bits, forced_masks, fixed, blocks = forcing
    # A `held` gate is faulty, and is not evaluated. `pages` flags each run of 64 signals that has work waiting.
    held, queued, pages, implicated, always, mended, changed, before, logged = scratch
    sites, stuck, alive = candidates
    none = ones ^ ones

    def change(signal: Any, value: Any) -> None:
        """Set a signal, log its old value so that this can be undone, and queue its readers."""
        if value != values[signal]:
            changed[logged[0]], before[logged[0]] = signal, values[signal]
            logged[0] += 1
            values[signal] = value
            for edge in range(reader_starts[signal], reader_starts[signal + 1]):
                queued[readers[edge]] = pages[readers[edge] >> 6] = 1

    def settle() -> Any:
        """Evaluate the queued gates in order, and return the vectors with a wrong signal."""
        for page in range(len(pages)):
            for gate in range(page << 6, page + pages[page] << 6):
                if queued[gate] and not held[gate]:
                    form, value = forms[gate], none
                    flip = none if form & 2 else ones
                    for edge in range(starts[gate], starts[gate + 1]):
                        value = value ^ values[sources[edge]] if form & 1 else value | values[sources[edge]] ^ flip
                    change(gate, value ^ ones if form & 4 else value)
                queued[gate] = 0
            pages[page] = 0
        wrong = none
        for place in range(len(observed)):
            wrong |= values[observed[place]] & seen[place] ^ high[place]
        return wrong

    def implicate(signal: Any, mask: Any) -> None:
        if mask:
            implicated[signal] |= mask
            pages[signal >> 6] = 1

    def trace(rest: Any) -> None:
        # Start each vector at one wrong signal. The best is `always` wrong, in every setting, since the traces of the
        # settings then overlap and the conflict stays short. Among equals, a `preferred` signal goes first.
        for choice in range(4):
            for place in range(len(observed) if rest else 0):
                mask = rest & (values[observed[place]] & seen[place] ^ high[place])
                if mask:
                    mask &= (always[place] if choice < 2 else ones) & (ones if choice & 1 else preferred[place])
                    implicate(observed[place], mask)
                    rest ^= mask
        for page in range(len(pages) - 1, -1, -1):
            for gate in range(min(page + pages[page] << 6, len(values)) - 1, (page << 6) - 1, -1):
                if implicated[gate] and not held[gate]:
                    rest, first, end = implicated[gate], starts[gate], starts[gate + 1]
                    traces[2 * gate] |= rest & ~values[gate]
                    traces[2 * gate + 1] |= rest & values[gate]
                    if end - first > 1 and not forms[gate] & 1:
                        flip = none if forms[gate] & 2 else ones
                        for edge in range(first, end):
                            rest &= ~((values[sources[edge]] ^ flip) & implicated[sources[edge]])
                        for edge in range(first, end):
                            implicate(sources[edge], rest & (values[sources[edge]] ^ flip))
                            rest &= ~(values[sources[edge]] ^ flip)
                    for edge in range(first, end):
                        implicate(sources[edge], rest)
                implicated[gate] = none
            pages[page] = 0

    # Stage 0 finds the unexplained vectors. Stage 1 traces them, or tries the candidates on the first of them,
    # where a flip soon dies out and so costs little. Stage 2 tries the remaining candidates on all.
    unexplained = ones
    for stage in range(3 if len(sites) else 2 if len(traces) else 1):
        vectors = unexplained & -unexplained if stage == 1 and len(sites) else unexplained
        for block in range(blocks if unexplained else 0):
            for place in range(len(forced)):  # in a Gray code, so that one changes at a time
                level = forced_masks[place] if (fixed | block ^ block >> 1) >> bits[place] & 1 else none
                logged[0] = 0
                change(forced[place], values[forced[place]] & ~forced_masks[place] | level)
            logged[0] = 0
            wrong = settle()
            if not stage:
                unexplained &= wrong
                for place in range(len(observed) if len(traces) else 0):
                    always[place] &= values[observed[place]] & seen[place] ^ high[place]
            elif len(traces):
                trace(unexplained)
            for place in range(len(sites) if stage else 0):
                site, mask = sites[place], vectors & ~mended[place]
                if stuck[place] >= 0:
                    mask &= ~values[site] if stuck[place] else values[site]
                if alive[place] and mask:
                    logged[0] = 0
                    change(site, values[site] ^ mask)
                    mended[place] |= mask & ~settle()
                    for entry in range(logged[0]):
                        values[changed[entry]] = before[entry]
        for place in range(len(sites) if stage else 0):
            if vectors & ~mended[place]:
                alive[place] = 0
    return unexplained
