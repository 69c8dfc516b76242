"""How a prompt and a response become the tokens that a reward model was trained on."""

from typing import Any, TypeAlias

from causalpref.errors import InputError
from causalpref.messages import Prompt, as_messages, as_text

Tokens: TypeAlias = dict[str, list[int]]

FORMATS = ("chat", "pair", "joined", "response", "oasst")


def choose_format(tokenizer: Any, outputs: int, requested: str | None) -> str:
    if requested is None:
        if tokenizer.chat_template:
            return "chat"
        if outputs > 1:  # sentiment, toxicity and the like are trained on single texts
            return "response"
        return "pair" if tokenizer.sep_token else "joined"
    if requested not in FORMATS:
        raise InputError(f"input_format must be one of {', '.join(FORMATS)}, not {requested!r}.")
    if requested == "chat" and not tokenizer.chat_template:
        raise InputError("This model has no chat template. Choose pair, joined or response.")
    return requested


def encode(tokenizer: Any, input_format: str, prompt: Prompt, response: str) -> Tokens:
    if input_format == "chat":
        turns = [*as_messages(prompt), {"role": "assistant", "content": response}]
        text = tokenizer.apply_chat_template(turns, tokenize=False)
        return {"input_ids": template_ids(tokenizer, text)}
    if input_format == "oasst":
        turns = [*as_messages(prompt), {"role": "assistant", "content": response}]
        marks = [{"user": "prompter"}.get(turn["role"], turn["role"]) for turn in turns]
        ended = [turn["content"] + tokenizer.eos_token for turn in turns]
        return {"input_ids": template_ids(tokenizer, "".join(map("<|{}|>{}".format, marks, ended)))}
    if input_format == "pair":
        texts = [[as_text(prompt)], [response]]  # as lists, an empty response stays a pair
    elif input_format == "joined":  # what TRL's RewardTrainer trains on
        text, end = as_text(prompt) + response, tokenizer.eos_token or ""
        texts = [[text if text.endswith(end) else text + end]]
    else:
        texts = [[response]]
    encoded = tokenizer(*texts, truncation=False, verbose=False)
    return {name: encoded[name][0] for name in ("input_ids", "token_type_ids") if name in encoded}


def template_ids(tokenizer: Any, text: str) -> list[int]:
    """A template writes its own special tokens; adding the tokenizer's would double the BOS."""
    return list(
        tokenizer(text, add_special_tokens=False, truncation=False, verbose=False)["input_ids"]
    )


def shared_length(*sequences: list[int]) -> int:
    """How many leading tokens all the sequences share."""
    for position, column in enumerate(zip(*sequences, strict=False)):
        if len(set(column)) > 1:
            return position
    return min(map(len, sequences))
