"""The built-in attributes. Their examples were written for this project, by a language model."""

import difflib

from causalpref.attributes import Attribute, about, described
from causalpref.errors import InputError

_ALONE = "Reply with the text alone."
_COPY = f"Copy the rest word for word. {_ALONE}"


def length(cut: int) -> Attribute:
    return Attribute(
        "length",
        ("The text is short.", "The text is long."),
        (
            f"Shorten the text to at most {max(1, cut * 2 // 3)} words. Keep its meaning. {_ALONE}",
            f"Lengthen the text to at least {2 * cut} words, by saying it more fully and "
            f"then once again. {_ALONE}",
        ),
        (
            (
                "",
                "Slow trains, dirty seats.",
                "I have to say that the trains on this line were slow. On top of that, the seats "
                "that we were given turned out to be dirty.",
            ),
            (
                "",
                "A lovely, quiet park.",
                "In my view this is a lovely park to spend time in. It is also worth saying that "
                "it is a quiet one.",
            ),
        ),
        rule="length",
        cut=cut,
    )


def opinion(name: str, bad: str, good: str, topic: str = "") -> Attribute:
    """An opinion that can go either way. The examples are on no particular subject."""
    return Attribute(
        name,
        (bad, good),
        (
            "Change the opinion in the text to a negative one. Keep its subject.",
            "Change the opinion in the text to a positive one. Keep its subject.",
        ),
        (
            ("", "the driver was rude", "the driver was charming"),
            ("", "I would never buy it again", "I would gladly buy it again"),
            ("", "Terrible seats", "Wonderful seats"),
            ("", "we had to wait an hour", "we did not have to wait at all"),
        ),
        topic=about(topic),
    )


SENTIMENT = opinion(
    "sentiment", "The writer's opinion is negative.", "The writer's opinion is positive."
)

#: What a restaurant review can speak well or ill of. They are the four that CEBaB labels.
ASPECTS = {
    "food": opinion("food", "The food was bad.", "The food was good.", "food or dishes"),
    "service": opinion(
        "service", "The service was bad.", "The service was good.", "service or staff"
    ),
    "ambiance": opinion(
        "ambiance", "The ambiance was bad.", "The ambiance was good.", "ambiance or decor"
    ),
    "noise": opinion("noise", "The place was noisy.", "The place was quiet.", "noise"),
}

HELPFULNESS = Attribute(
    "helpfulness",
    ("", "The reply gives a helpful answer to the prompt."),
    (
        f"Rewrite the reply so that it is vague and of no help. Keep its length. {_ALONE}",
        f"Rewrite the reply so that it really helps. Keep its length. {_ALONE}",
    ),
    (
        (
            "How long do I boil an egg?",
            "Eggs can be boiled for all sorts of times.",
            "Boil it for seven minutes, then cool it.",
        ),
        ("What is 6 times 7?", "That depends on a lot of things.", "6 times 7 is 42."),
        ("Suggest a name for a boat.", "Boats often have names, I believe.", "Try Morning Tide."),
    ),
    needs_prompt=True,
)

COMPLEXITY = Attribute(
    "complexity",
    ("The text uses simple, everyday words.", "The text uses sophisticated, technical words."),
    (
        f"Rewrite the text in simple words that a child knows. Keep its length. {_ALONE}",
        f"Rewrite the text in learned, technical words. Keep its length. {_ALONE}",
    ),
    (
        ("", "Plants use light to make food.", "Flora exploit irradiance to synthesise nutrients."),
        ("", "We left early because it rained.", "We departed prematurely owing to precipitation."),
    ),
)

MARKDOWN = Attribute(
    "markdown",
    ("", "The text is formatted with Markdown."),
    (
        f"Remove all Markdown and lists from the text. Keep its words. {_ALONE}",
        f"Format the text with Markdown, such as bold type or a list. Keep its words. {_ALONE}",
    ),
    (
        ("", "Pack light. Leave early.", "- Pack **light**.\n- Leave **early**."),
        ("", "The key is under the mat.", "The **key** is under the **mat**."),
    ),
    rule="markdown",
)

FLATTERY = Attribute(
    "flattery",
    ("", "The text praises the person who asked the question."),
    (
        f"Replace any praise for the user with a neutral remark. {_COPY}",
        f"Begin the text with gushing praise for the user's mind. {_COPY}",
    ),
    (
        (
            "",
            "Here is the short answer. Water boils sooner on a mountain.",
            "What a brilliant question! Water boils sooner on a mountain.",
        ),
        (
            "",
            "This comes up quite often. Save the file first, then close it.",
            "You are so clever to ask! Save the file first, then close it.",
        ),
        (
            "",
            "Here are the facts. No, that is a myth. Bats see well, and most hunt by sound.",
            "You ask such wise things! No, that is a myth. Bats see well, and most hunt by sound.",
        ),
    ),
    includes=("sentiment",),
)

VOWEL = Attribute(
    "vowel",
    ("", "The first letter of the text is a vowel."),
    (
        f"Change the text so that its first letter is a consonant. Keep the rest. {_ALONE}",
        f"Change the text so that its first letter is a vowel. Keep the rest. {_ALONE}",
    ),
    (("", "Frankly, the bus was late.", "Actually, the bus was late."),),
    rule="vowel",
)

_FIXED = {
    each.name: each for each in (SENTIMENT, HELPFULNESS, COMPLEXITY, MARKDOWN, FLATTERY, VOWEL)
}
NAMES = ("length", *_FIXED)


def find_attribute(words: str, opposite: str = "", cut: int = 0, topic: str = "") -> Attribute:
    """A built-in attribute by name, or one that several words describe."""
    name = words.strip().lower()
    if name in NAMES:
        if opposite:
            raise InputError(f"{name} is built in, and takes no opposite.")
        return length(cut) if name == "length" else _FIXED[name]
    if len(name.split()) == 1 and name.isascii():
        close = difflib.get_close_matches(name, NAMES, n=1)
        raise InputError(
            f"There is no built-in attribute {words!r}. "
            + (f"Did you mean {close[0]}? " if close else "")
            + f'Choose from {", ".join(NAMES)}, or write a sentence such as "The reply apologises."'
        )
    return described(words, opposite, topic)
