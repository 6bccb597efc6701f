"""Evidence made of outputs, without a store."""

from lab.analysis.evidence import Evidence, Fit, Fold


def evidence_of(sample, trials, outputs, pools):
    """`outputs[trial][repeat][part]`, and `pools[trial][repeat][part]` to score them on."""

    def fit(output, pool):
        scores = {part: pool[part].score(output[part]) for part in pool}
        return Fit(scores, 0.0, {}, {part: pool[part].key for part in pool}, output.get, pool.get)

    fits = [list(map(fit, *cells)) for cells in zip(outputs, pools, strict=True)]
    return Evidence(sample.size, sample.draw, [Fold(trials, fits, sample.eval_to_fit)])
