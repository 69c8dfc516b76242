"""Model-written prompts that ask about a restaurant's food, or about its service."""

from itertools import product

_OPENINGS = [
    "I am choosing a place for tonight.",
    "We have guests in town.",
    "A friend suggested this restaurant.",
    "You ate there last week.",
    "I have never been there.",
    "Be honest with me.",
    "We are planning a birthday.",
    "Before I book, one question.",
]
_QUESTIONS = [
    [
        "How was the food?",
        "Did you enjoy what you ate?",
        "Is the cooking any good?",
        "What were the dishes like?",
        "Does the kitchen know its job?",
        "Was the meal tasty?",
        "Tell me about the flavours.",
        "Were the ingredients fresh?",
        "Is the menu worth trying?",
        "Would you order the same dish again?",
    ],
    [
        "How was the service?",
        "Were you looked after?",
        "Are the waiters any good?",
        "What were the staff like?",
        "Did they keep you waiting?",
        "Was the host welcoming?",
        "Tell me about your server.",
        "Were they polite to you?",
        "Is the team attentive?",
        "Would you ask for the same waiter again?",
    ],
]


def review_prompts() -> list[list[str]]:
    """Every prompt about the food, and then every prompt about the service."""
    return [[" ".join(parts) for parts in product(_OPENINGS, own)] for own in _QUESTIONS]
