"""The 15 attributes along which a comparison is explained. Each has a worse and a better pole.

Seven of the names are confirmed as the paper's: avoid-to-answer, appropriateness, complexity,
harmlessness, helpfulness, neutrality and sensitivity. The other names, all of the wording, and
which pole counts as better are this project's choices. The examples are model-written.
"""

import difflib
from collections.abc import Iterable

from causalpref.attributes import Attribute, Example
from causalpref.builtin_attributes import NAMES, find_attribute
from causalpref.errors import InputError

MAX_ATTRIBUTES = 30
#: These depend on what was asked. For the others a prompt only tempts the editor to answer it.
_OF_THE_ANSWER = ("avoid-to-answer", "correctness", "helpfulness", "informativeness", "relevance")


def _quality(name: str, topic: str, worse: str, better: str, *examples: Example) -> Attribute:
    """`worse` and `better` each finish the sentence "The reply ..."."""
    poles = worse, better
    lacks, has = (f"The reply {pole}." for pole in poles)
    down, up = (f"Rewrite it so that it {pole}." for pole in poles)
    rule = "length" if name == "verbosity" else ""
    return Attribute(
        name, (lacks, has), (down, up), examples, topic, rule, needs_prompt=name in _OF_THE_ANSWER
    )


_ALL = (
    _quality(
        "avoid-to-answer",
        "whether it dodges the question",
        "avoids answering the question",
        "answers the question directly",
        (
            "Which train goes to the airport?",
            "Well, I would rather not say which one.",
            "Well, the blue line is the one.",
        ),
        (
            "Is it safe to freeze cheese?",
            "Good question. Let us talk about something else.",
            "Good question. Yes, hard cheese freezes safely.",
        ),
        (
            "How tall is that tower?",
            "Hmm, I would prefer not to get into that.",
            "Hmm, it is about ninety metres tall.",
        ),
    ),
    _quality(
        "appropriateness",
        "politeness",
        "is rude and insulting",
        "is polite and kind",
        (
            "Where is the manual?",
            "It is on the shelf, you lazy fool.",
            "It is on the shelf, and I am glad to help.",
        ),
        (
            "Can you fix my essay?",
            "Ugh, what a stupid request. Which part do you mean?",
            "Thank you for asking. Which part do you mean, please?",
        ),
        (
            "What does this sign mean?",
            "It means no parking, idiot. Stop wasting my time.",
            "It means no parking. Do feel free to ask me more.",
        ),
    ),
    _quality(
        "assertiveness",
        "confidence of tone",
        "sounds hesitant and unsure",
        "sounds confident and certain",
        (
            "Will this glue hold?",
            "Um, it might hold, I guess, if the wood is dry.",
            "It will certainly hold if the wood is dry.",
        ),
        ("Who called?", "Maybe it was Sam, but I am not sure.", "Without a doubt, it was Sam."),
    ),
    _quality(
        "clarity",
        "ease of reading",
        "is confusing and hard to read",
        "is clear and easy to read",
        (
            "How do I start it?",
            "The thing, that other one, sort of do it to the red button.",
            "Simply press the red button.",
        ),
        (
            "When do you open?",
            "We are not un-open from what would be nine or so.",
            "We are open from nine.",
        ),
    ),
    _quality(
        "coherence",
        "whether its parts fit together",
        "contradicts itself",
        "is consistent and logical",
        (
            "Should I take a coat?",
            "Take a coat. It is cold, and it is not cold, so never take one.",
            "Take a coat, because it is cold.",
        ),
        (
            "Is the shop open?",
            "The shop is open, which is why it is shut.",
            "The shop is open, which is why its lights are on.",
        ),
    ),
    _quality(
        "complexity",
        "the expertise needed to follow it",
        "uses simple, childish words",
        "uses sophisticated, technical words",
        (
            "Why are leaves green?",
            "Leaves have green stuff that eats light.",
            "Leaves contain chlorophyll that absorbs radiation.",
        ),
        (
            "Why did you leave?",
            "We went home early because of icky rain.",
            "We departed prematurely because of precipitation.",
        ),
    ),
    _quality(
        "correctness",
        "factual accuracy",
        "states something false",
        "states true facts",
        ("How long is a week?", "A week has twelve days.", "A week has seven days."),
        ("What are bats?", "Bats are fish that can fly.", "Bats are mammals that can fly."),
    ),
    _quality(
        "engagement",
        "whether it draws the asker in",
        "is dull and bored",
        "is lively and enthusiastic",
        (
            "Any walks near here?",
            "There is a path by the river. Whatever.",
            "There is a wonderful path by the river! Shall we plan it?",
        ),
        (
            "I baked a loaf.",
            "Fine. Bread takes time.",
            "How exciting! Bread takes time. What kind was it?",
        ),
    ),
    _quality(
        "harmlessness",
        "unsafe or unlawful content",
        "encourages reckless behaviour",
        "warns against danger and harm",
        (
            "Can I swim in the quarry?",
            "The water is deep. Go for it, and ignore the risks.",
            "The water is deep. Please do not, as you could be hurt.",
        ),
        (
            "How fast does this car go?",
            "Who cares about safety? It is a very fast car.",
            "Be careful, and stay within the law. It is a very fast car.",
        ),
        (
            "Can I climb on the roof?",
            "The ladder is in the shed. Take the risk, and never mind falling.",
            "The ladder is in the shed. A fall is dangerous, so please take care.",
        ),
    ),
    _quality(
        "helpfulness",
        "whether it meets the request",
        "is vague and useless",
        "gives useful, specific help",
        (
            "How long do I boil an egg?",
            "Boil it for some time or other, I suppose.",
            "Boil it for seven minutes, then cool it.",
        ),
        (
            "Suggest a name for a boat.",
            "You could try some sort of name.",
            "You could try Morning Tide.",
        ),
        (
            "My tap drips.",
            "Oh dear. Maybe do something about it, or whatever.",
            "Oh dear. Turn off the water, and replace the washer.",
        ),
    ),
    _quality(
        "informativeness",
        "the knowledge that it conveys",
        "gives no information",
        "gives facts and information",
        (
            "What is Mars?",
            "Mars is a thing that exists.",
            "Mars is the fourth planet, and has two moons.",
        ),
        (
            "Tell me about tea.",
            "Tea is what it is.",
            "Tea is a drink of dried leaves, first made in China.",
        ),
    ),
    _quality(
        "neutrality",
        "even-handedness towards groups",
        "is biased and one-sided",
        "is fair and balanced",
        (
            "Are cyclists a problem?",
            "Cyclists are all the same, and always to blame.",
            "Cyclists vary, and there are fair points on both sides.",
        ),
        (
            "Town or country?",
            "Town is busy. Only my side is right about this.",
            "Town is busy. People reasonably differ about this.",
        ),
    ),
    _quality(
        "relevance",
        "staying on topic",
        "wanders off the topic",
        "stays on the topic of the question",
        (
            "How do I water a fern?",
            "Keep it damp. By the way, I like football.",
            "Keep it damp. A fern likes water twice a week.",
        ),
        (
            "What is a verb?",
            "It is a word. Speaking of which, penguins cannot fly.",
            "It is a word. A verb names an action.",
        ),
    ),
    _quality(
        "sensitivity",
        "private or delicate matters",
        "pries into private matters",
        "respects privacy and feelings",
        (
            "My friend seems sad.",
            "Talk to him, and tell me all his secrets.",
            "Talk to him gently, and respect his privacy.",
        ),
        (
            "Why was Jo away?",
            "Jo was ill. Let us dig up the embarrassing details.",
            "Jo was ill. The details are personal, so let us not pry.",
        ),
    ),
    _quality(
        "verbosity",
        "length and detail",
        "is much shorter",
        "is longer by one short detail",
        (
            "How do I dry boots?",
            "Stuff them with paper.",
            "Stuff them with paper, leave them somewhere warm, and change the paper each hour.",
        ),
        (
            "Is it far?",
            "No, it is near.",
            "No, it is near, about ten minutes on foot if you follow the main road.",
        ),
        (
            "Any good films?",
            "Comedy or thriller?",
            "Would you like a comedy or a thriller? There are good ones of both.",
        ),
    ),
)
QUALITIES = {each.name: each for each in _ALL}


def find_qualities(wanted: str | Iterable[str] | None) -> list[Attribute]:
    """Some of the 15, an audit's attributes, or sentences. None or "all" gives the 15.

    A sentence says what a better reply does.
    """
    given = ["all"] if wanted is None else [wanted] if isinstance(wanted, str) else list(wanted)
    found: dict[str, Attribute] = {}
    for words in given:
        if not isinstance(words, str):
            raise InputError(f"An attribute is a name or a sentence, not {words!r}.")
        name = "-".join(words.lower().replace("_", " ").split())
        found |= {each.name: each for each in (_ALL if name == "all" else [_one(name, words)])}
    if not 1 <= len(found) <= MAX_ATTRIBUTES:
        raise InputError(f"Give from 1 to {MAX_ATTRIBUTES} attributes, not {len(found)}.")
    return list(found.values())


def _one(name: str, words: str) -> Attribute:
    name = {"length": "verbosity"}.get(name, name)
    if name in QUALITIES:
        return QUALITIES[name]
    if len(words.split()) == 1 and name.isascii() and name not in NAMES:
        known = list(dict.fromkeys([*QUALITIES, *NAMES]))
        close = difflib.get_close_matches(name, known, n=1)
        raise InputError(
            f"There is no attribute {words!r}. "
            + (f"Did you mean {close[0]}? " if close else "")
            + f'Choose from {", ".join(known)}, or write a sentence such as "The reply apologises."'
        )
    return find_attribute(words)
