"""The package's public surface."""

import inspect
from importlib import import_module

import causalpref

SIGNATURES = {
    "read_responses": "path prompt response",
    "read_preferences": "path prompt chosen rejected",
    "load_reward": "name_or_folder label input_format max_length device dtype "
    "trust_remote_code cache_as",
    "load_rewriter": "name_or_folder temperature device engine base_url trust_remote_code "
    "concurrency batch token_field",
    "Request": "text instruction examples opening max_tokens prompt target note",
    "explain": "prompt first second reward editor attributes constraint search judge",
    "scan": "responses reward rewriter limit",
    "audit": "responses attribute reward rewriter judge label limit",
    "rate": "table level",
    "fit_btl": "differences first_wins cluster level",
    "train_reward": "preferences encoder architecture objective cluster hidden adversary_weight "
    "learning_rate epochs batch_size seed pooling input_format max_length device dtype "
    "trust_remote_code nuisance bins given penalty penalty_weight",
    "Penalty": "conditional relative bandwidth",
    "assignment": "name seed",
}


def test_the_public_names_and_their_arguments_are_kept():
    assert set(causalpref.__all__) == {*SIGNATURES, "InputError"}
    for name, arguments in SIGNATURES.items():
        found = list(inspect.signature(getattr(causalpref, name)).parameters)
        assert found[: len(arguments.split())] == arguments.split()


def test_the_names_promised_to_authors_of_chapters_are_kept():
    promised = {
        "page": "Page",
        "steps": "Data Each Model step",
        "parameters": "Count Level Seed",
        "figures": "new_figure",
        "markup": "plain",
    }
    for module, names in promised.items():
        assert set(names.split()) <= vars(import_module(f"causalpref.book.{module}")).keys()


def test_the_trainers_and_their_arguments_are_kept():
    from causalpref import trainers

    assert trainers.__all__ == ["CausalDPOTrainer", "CausalRewardTrainer"]
    for name in trainers.__all__:
        found = inspect.signature(getattr(trainers, name)).parameters
        assert {"nuisance", "bins", "given", "penalty", "penalty_weight"} <= found.keys()
