"""A chapter's steps that run in milliseconds, with a folder of recorded tables."""

import runpy

from causalpref.book.records.resolve import Resolver
from causalpref.book.records.store import Store

PINNED = "HuggingFaceTB/SmolLM2-135M"
CHAPTER = """
import os
import pandas as pd
from causalpref import Request, load_rewriter
from causalpref.core import intervals
from causalpref.book.steps import Data, Each, Model, step
from causalpref.core.manifest import text_hash

SUFFIX = "!"

def emphasise(text):
    return text.upper() + SUFFIX

@step(over=["row"])
def draw(data, rows):
    return pd.DataFrame({"row": rows, "text": data.load()["response"].iloc[rows].tolist()})

@step(over=["row"], keep=["text_hash"], repeatable=False, seconds_each=60)
def rewrite(table, model, instruction):
    writer = load_rewriter(lambda request: emphasise(request.text) + os.environ.get("LUCK", ""))
    replies = writer.rewrite([Request(text, instruction) for text in table["text"]])
    table["text"] = [reply.text for reply in replies]
    return table.assign(text_hash=table["text"].map(text_hash))

@step(over=["row"], keep=["text_hash"])
def score(table, weight):
    return table.assign(score=weight * table["text"].str.len() / 3)[["row", "text_hash", "score"]]

@step(over=["row"])
def measure(table):
    drift = int(os.environ.get("DRIFT", 0))
    return table.assign(size=table["text"].str.len() + drift)[["row", "size"]]

@step()
def total(table):
    return pd.DataFrame({"total": [table["size"].sum()], "n": intervals.mean(table["size"]).n})

def calls(file, model, rows=range(6), instruction="Shout.", weight=1):
    drawn = draw(Data(file), Each("row", rows))
    rewritten = rewrite(drawn, Model(model), instruction)
    sizes = measure(drawn)
    return [rewritten, score(rewritten, weight), score(rewritten, -1), sizes, total(sizes)]
"""


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.store = Store(folder / "recorded")
        self.data = folder / "data.csv"
        self.data.write_text("response\n" + "".join(f"secret words {'x' * i}\n" for i in range(9)))
        self.runs = 0

    def run(self, mode="replay", edit=(), store=None, carrier=None, **arguments):
        """Returns the tables. `ran` then names the steps that were computed.

        `edit` has a text and its replacement, and perhaps more such pairs.
        """
        source = CHAPTER
        for old, new in zip(edit[::2], edit[1::2], strict=True):
            assert old in source
            source = source.replace(old, new)
        self.runs += 1
        notebook = self.folder / f"chapter{self.runs}.py"
        notebook.write_text(source)
        calls = runpy.run_path(str(notebook))["calls"](
            str(self.data), **{"model": PINNED} | arguments
        )
        resolver = Resolver(store or self.store, mode, carrier)
        tables = resolver.tables(calls)
        self.ran = sorted(e["step"] for e in resolver.log.values() if e["source"] == "computed")
        return tables

    def files(self):
        return {path.name: path.read_text("utf-8") for path in self.store.folder.iterdir()}
