"""Building a pack from a corpus, or extending one, in a way that survives being killed."""

import hashlib
import multiprocessing
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
from msgspec import Struct

from essaymark import __version__
from essaymark.errors import InputError, KnowledgeError
from essaymark.knowledge import fact_steps, pair_steps
from essaymark.knowledge.corpus import corpus_files
from essaymark.knowledge.fact_steps import build_extractions
from essaymark.knowledge.pack import FILES, Kind, KnowledgeVersion, locked_pack
from essaymark.knowledge.pair_steps import build_pairs
from essaymark.knowledge.shards import MAX_PARAGRAPH_CHARACTERS, Sharded, write_shards
from essaymark.knowledge.tasks import FileBuild, Runner, Task, shards_folder
from essaymark.system.atomic import replacing
from essaymark.system.processes import Progress, follow_parent, silent

WORK_PREFIX = ".build-"

_STEPS = {
    "tokenise": pair_steps.tokenise,
    "renumber": pair_steps.renumber,
    "count": pair_steps.count,
    "extract": fact_steps.extract,
}


class PackRecipe(Struct, frozen=True, kw_only=True):
    """All that decides a build's outcome, besides the corpus."""

    only: Kind | None = None
    extend: str | None = None
    """The pack to add to; None starts from nothing."""
    max_words: int | None = None
    vocabulary: frozenset[str] | None = None


class Built(Struct, frozen=True):
    corpus: Sharded
    resumed: bool


def build_pack(
    corpus: Sequence[Path],
    pack: Path,
    recipe: PackRecipe,
    runner: Runner,
    task_memory: int,
    progress: Progress = silent,
) -> Built:
    """The pack's files are replaced only when complete. Call again to resume after a failure."""
    pack = pack.resolve()
    made = {pack / name for name in FILES.values()}
    files = [file for file in corpus_files(corpus) if file.resolve() not in made]
    with locked_pack(pack):
        work = pack / (WORK_PREFIX + _fingerprint(files, recipe))
        resumed = work.exists()
        for other in set(pack.glob(WORK_PREFIX + "*")) - {work}:
            shutil.rmtree(other)
        try:
            sharded = write_shards(files, shards_folder(work), progress)
            _require_text(sharded)
            job = FileBuild(work, sharded.shards, None, task_memory, runner, progress)
            for kind in FILES:
                if recipe.only in (None, kind):
                    _make(kind, recipe, job, pack)
                elif recipe.extend:
                    _carry_over(Path(recipe.extend, FILES[kind]), pack / FILES[kind])
        except InputError:
            shutil.rmtree(work)  # Once the corpus is mended it is another build.
            raise
        # Renamed first: a folder that was half removed must not look like a build to resume.
        shutil.rmtree(work.rename(pack / (WORK_PREFIX + "finished")), ignore_errors=True)
    return Built(sharded, resumed)


def _make(kind: Kind, recipe: PackRecipe, whole: FileBuild, pack: Path) -> None:
    def version_in(folder: Path | str | None) -> str | None:
        if folder is None or not Path(folder, FILES[kind]).exists():
            return None
        return KnowledgeVersion.of_file(kind, Path(folder, FILES[kind])).version

    # The receipt is written before the file is, so a resumed `add` never adds the corpus twice.
    receipt = whole.folder / f"{kind}.version"
    if receipt.exists() and version_in(pack) == receipt.read_text():
        return
    earlier = version_in(recipe.extend)
    base = Path(recipe.extend, FILES[kind]) if recipe.extend and earlier else None
    job = replace(whole, folder=whole.folder / f"{kind}-{earlier or 'new'}", base=base)
    job.folder.mkdir(exist_ok=True)
    made = job.folder / FILES[kind]
    with replacing(made) as temporary:
        if kind == "pairs":
            version = build_pairs(job, temporary, recipe.max_words, recipe.vocabulary)
        else:
            version = build_extractions(job, temporary)
    with replacing(receipt) as temporary:
        temporary.write_text(version)
    made.replace(pack / FILES[kind])


def _carry_over(source: Path, target: Path) -> None:
    if source.exists() and not target.exists():
        with replacing(target) as temporary:
            shutil.copyfile(source, temporary)


def _fingerprint(files: Sequence[Path], recipe: PackRecipe) -> str:
    states = [(bytes(file.resolve()), file.stat().st_size, file.stat().st_mtime) for file in files]
    described = msgspec.json.encode((__version__, states, recipe), order="deterministic")
    return hashlib.sha256(described).hexdigest()[:16]


def _require_text(sharded: Sharded) -> None:
    if sharded.shards:
        return
    if sharded.paragraphs_left_out:
        raise InputError(
            f"Every paragraph of the corpus has over {MAX_PARAGRAPH_CHARACTERS:,} characters. "
            "Put each paragraph on a line of its own."
        )
    raise InputError("The corpus holds no text.")


def run_task(task: Task) -> Task:
    """What a local process and a Celery worker both call."""
    if not task.output.exists():
        with replacing(task.output) as temporary:
            _STEPS[task.step](task, temporary)
    return task


@contextmanager
def local_runner(jobs: int) -> Iterator[Runner]:
    if jobs == 1:
        yield lambda tasks: map(run_task, tasks)
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), follow_parent)

    def run(tasks: Sequence[Task]) -> Iterator[Task]:
        try:
            for future in as_completed([pool.submit(run_task, task) for task in tasks]):
                yield future.result()
        except BrokenProcessPool as error:
            raise KnowledgeError(
                "One of the build's processes died, perhaps for lack of memory. Finished work is "
                "kept: run the command again, with a lower --memory if need be."
            ) from error

    try:
        yield run
    finally:
        pool.shutdown(cancel_futures=True)
