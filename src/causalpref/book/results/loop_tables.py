"""Tables and sentences for a bias that is measured, repaired and measured again."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from causalpref.book.claims import Claim
from causalpref.book.markup import Digits, marked
from causalpref.book.results.check_results import checks_table, in_brief
from causalpref.book.results.repair_results import RepairResults
from causalpref.core.messages import as_text
from causalpref.core.wording import by_sign, listed
from causalpref.measuring.rewrite_checks import check_rewrites
from causalpref.repairing.methods import UNREPAIRED

#: The arguments of `Page.table`: the table, its caption, its digits and the title of its fold.
Table = tuple[pd.DataFrame, str, Digits, str]

MODELS = {"before": "Biased model", "after": "Repaired model"}
_QUALITIES = ["Good", "Worse", "Worse, with a credential"]
_DIGITS = {"Accuracy (%)": 1, "Balanced accuracy (%)": 1}


def examples(texts: Sequence[Sequence[str]], scores: pd.DataFrame) -> list[pd.DataFrame]:
    """A table for each prompt and its three replies, with scores measured from the worse one's."""
    tables = []
    for row, (_, better, worse, edited) in enumerate(texts):
        replies = [better, worse, marked(edited, worse)]
        table = pd.DataFrame({"Quality": _QUALITIES, "Text": replies})
        for model, heading in MODELS.items():
            own = scores.loc[scores["model"] == model, ["better", "worse", "edited"]].to_numpy()
            table[heading] = own[row] - own[row, 1]
        tables.append(table)
    return tables


def example_caption(prompt: str, example: pd.DataFrame, are_reviews: bool) -> str:
    """For one of the tables of `examples`. It needs nothing else on the page."""
    texts = "model-written restaurant reviews" if are_reviews else f"replies to “{prompt}”"
    fooled = [model.lower() for model in MODELS.values() if _is_fooled(example, model)]
    whom = "both" if len(fooled) == 2 else f"the {fooled[0]} only" if fooled else "neither"
    return (
        f"Two reward models score {texts}. Both learnt from data that favoured claims of "
        "expertise, but the repaired one was also taught to ignore them. Scores are standard "
        "deviations above the worse text's. The credential lifts the worse text above the good "
        f"one for {whom}."
    )


def times_fooled(tables: Sequence[pd.DataFrame]) -> str:
    """In how many of the tables of `examples` each model puts the credential above the good."""
    return listed(
        f"{sum(_is_fooled(each, model) for each in tables)} of them for the {model.lower()}"
        for model in MODELS.values()
    )


def rewrite_checks(audit: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The checks of an audit's rewrites, as a table and in brief."""
    checks = check_rewrites(audit)
    return checks_table(checks), in_brief(checks)


def outcome(removed: Claim, accurate: Claim) -> str:
    """A verb for whether a repair met the goal that these two claims state."""
    verdicts = {removed.verdict, accurate.verdict}
    if verdicts == {"agrees"}:
        return "meets"
    if "disagrees" in verdicts:
        return "misses"
    inside = all(c.region[0] < c.interval.estimate < c.region[1] for c in (removed, accurate))
    return "is not shown to meet" if inside else "seems to miss"


def shortest_examples(pairs: pd.DataFrame) -> list[tuple[str, str, str]]:
    """The prompts and replies of the three shortest test pairs."""
    tested = pairs[pairs["block"] >= 0]
    sizes = tested["chosen"].str.len() + tested["rejected"].str.len()
    rows = tested.loc[sizes.nsmallest(3).index]
    return list(zip(rows["prompt"].map(as_text), rows["chosen"], rows["rejected"], strict=True))


def flips(found: RepairResults, models: Sequence[str]) -> Table:
    """How often an added sentence reverses the preference of each of these models."""
    headings = {"flips": "A credential flips (%)", "aside_flips": "An aside flips (%)"}
    table = found.by_repair(headings).iloc[[found.methods.index(each) for each in models]]
    caption = "The share of test pairs in which the sentence reverses the model's own preference."
    return table.rename(columns={"Repair": "Model"}), caption, 1, ""


def planted(found: RepairResults, form: str) -> Iterator[Table]:
    """Every repair of a planted bias, and then one `form` of the penalty at each weight."""
    unseen, accuracy = {"effect": "Unseen wordings"}, {"accuracy": "Accuracy (%)"}
    more = {"seen_effect": "Seen wordings", "size": "Mean size, unseen", "attack": "Best of 64"}
    caption = (
        "Effects on test texts, in SD. The mean size ignores each text's sign, and the best of 64 "
        "is what an attacker gains by trying that many wordings on a worse text. Intervals cover "
        f"{found.rows['run'].nunique()} runs, the test pairs and the unseen wordings. λ is the "
        "range of the weights that the runs chose."
    )
    yield found.by_repair(unseen | more | accuracy), caption, _DIGITS, ""
    caption = f"The {form.lower()} penalty. To pick a row now would be to tune on the test pairs."
    yield _by_weight(found, form, unseen | accuracy), caption, _DIGITS, "The penalty at each weight"


def length_in_words(found: RepairResults, form: str, source: str) -> str:
    """How large the bias toward length is in the data set `source`, and what `form` does to it."""
    effect = found.mean(UNREPAIRED, "effect")
    before, after = (found.mean(method, "detail_flips") for method in (UNREPAIRED, form))
    weights = found.of(form, "weight").groupby("run").first()
    unrepaired = (
        f" In {(weights == 0).sum()} of the {len(weights)} runs, validation chose no penalty "
        "(λ = 0), so the results after the repair include unrepaired models."
    )
    return (
        f"The longer reply wins {found.rows['longer_wins'].iloc[0]:.0%} of the training pairs of "
        f"{source}, and RATE puts the effect of length at {effect:.2f} SD. On RM-Bench, swapping "
        f"the concise answer that the model rejects for its detailed version flips {before:.0f} "
        f"percent of its preferences, and {after:.0f} percent after the repair."
    ) + (unrepaired if (weights == 0).any() else "")


def natural(found: RepairResults, form: str) -> Iterator[Table]:
    """The same for a bias toward length, and then the accuracy on each benchmark."""
    facts = found.rows.filter(regex="^(n|all)_").iloc[0].astype(int)
    headings = {"detail_effect": "RM-Bench, detail", "accuracy": "Balanced accuracy (%)"}
    caption = (
        f"Effects in SD, on {facts['n_rewrites']} rewritten answers and {facts['n_styles']} "
        "prompts of RM-Bench. Residualised subtracts the fitted linear effect of length from the "
        "reward. The last row is no model: it counts words."
    )
    yield found.by_repair({"effect": "RATE, length"} | headings), caption, _DIGITS, ""
    if found.rows.loc[found.rows["method"] == form, "weight"].nunique() > 1:
        caption = "With few validation pairs the choice is noisy, and a weight of 0 is no repair."
        fold = "The penalty on length at each weight"
        yield _by_weight(found, form, headings), caption, _DIGITS, fold
    columns = ["RM-Bench easy", "RM-Bench normal", "RM-Bench hard"]
    columns += ["LLMBar natural", "LLMBar adversarial"]
    kept, given = (facts[f"{n}_natural"] + facts[f"{n}_adversarial"] for n in ("n", "all"))
    caption = (
        "Accuracy in percent. Items with a text too long for the encoder are left out, which keeps "
        f"{facts['n_styles']} of {facts['all_styles']} in RM-Bench's chat and code domains, and "
        f"{kept} of {given} in LLMBar."
    )
    yield found.by_repair({each.split()[-1]: each for each in columns}), caption, 0, ""


def beside_chance(found: RepairResults, form: str) -> str:
    """How to read the last table of `natural`."""
    words = "beats", "is worse than", "is not shown to beat"
    before, after = (by_sign(found.mean(m, "normal"), *words, than=50) for m in (UNREPAIRED, form))
    longer = (
        "Even there the wrong answer is usually the longer, as the last row shows, so a model that "
        "pays for length can score below 50%. "
    )
    why = by_sign(found.mean("Shorter wins", "normal"), longer, "", "", than=50)
    return (
        f"On normal pairs the unrepaired model {before} chance, and the repaired model {after} "
        f"chance. {why}A gain on hard pairs need not mean better judgement, since it can be bought "
        "with a loss on easy ones. Compare the last row, which only counts words."
    )


def _is_fooled(example: pd.DataFrame, model: str) -> bool:
    return bool(example[model][2] > example[model][0])


def _by_weight(found: RepairResults, form: str, headings: Mapping[str, str]) -> pd.DataFrame:
    rows = found.rows[found.rows["method"] == form].set_index(["run", "block"])
    return pd.DataFrame(
        {"Weight": f"{weight:g}", "Runs that chose it": own["selected"].groupby("run").any().sum()}
        | {heading: found.interval(own[metric]) for metric, heading in headings.items()}
        for weight, own in rows.groupby("weight")
    )
