"""The inner loop of the hunt, on one word of vectors. Compiled, a word has 64 bits; run by Python, any number."""

from typing import Any


def simulate_and_trace(circuit: Any, word: Any, forcing: Any, scratch: Any, candidates: Any, traces: Any) -> Any:
    """The vectors that stay wrong under each of the `blocks` settings of the forced signals.

    Of the `candidates`, only those stay alive whose flip mends all these vectors. With `traces`, a wrong signal of each
    is traced back in each setting, and the vectors that implicate a signal are noted by its value. Where one input
    settles a gate, a trace goes through that input alone: while its gates keep their function, the signal stays wrong.
    """
    # The bits of a form: 1 for a parity, or else a disjunction; 2 unless that negates its inputs; 4 to negate it.
    forms, starts, sources, reader_starts, readers, observed = circuit
    values, seen, high, preferred, ones = word
    forced, bits, forced_masks, fixed, blocks = forcing
    held, queued, pages, implicated, always, mended, changed, before, logged = scratch  # a page is 64 signals
    sites, stuck, alive = candidates
    none = ones ^ ones

    def change(signal: Any, value: Any) -> None:
        if value != values[signal]:
            changed[logged[0]], before[logged[0]] = signal, values[signal]
            logged[0] += 1
            values[signal] = value
            for edge in range(reader_starts[signal], reader_starts[signal + 1]):
                queued[readers[edge]] = pages[readers[edge] >> 6] = 1

    def settle() -> Any:
        """Returns the vectors with a wrong signal."""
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
        # A signal that is wrong in every setting keeps the traces of a vector together, and so its conflict short.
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

    unexplained = ones
    for stage in range(3 if len(sites) else 2 if len(traces) else 1):
        # A flip in one vector soon dies out, so that is tried before a flip in all.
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
