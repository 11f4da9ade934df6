"""A project's folders: its specs, its raw files and the versions made from them."""

import hashlib
import importlib.metadata
import json
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path

from filelock import FileLock

from mmm_pipeline.errors import InputError, suggest
from mmm_pipeline.spec import Spec, parse_spec
from mmm_pipeline.spec.base import MODEL_NAME
from mmm_pipeline.spec.sources import QUERIES

from .atomic import replacing, write_text
from .damage import DamagedFile, file_hash, warn
from .identity import code_hash, library_versions
from .manifest import Manifest
from .queries import database_files, run_queries
from .version import Version, model_of

VERSION_NAME = rf"{MODEL_NAME}-[0-9a-f]{{12}}"


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def of(cls, version: Version) -> "Project":
        return cls(version.path.parents[2])

    @property
    def data(self) -> Path:
        return self.root.resolve() / "data"

    @property
    def dagster_home(self) -> Path:
        return self.data / ".dagster"

    @property
    def cache(self) -> Path:
        """Where compiled code is kept if the user's own cache folder cannot be written."""
        return self.data / "versions" / ".cache"

    def models(self) -> dict[str, Path]:
        """Each model's spec file, by the model's name."""
        files = sorted((self.data / "models").glob("[!.]*"))
        return {file.stem: file for file in files if file.suffix in (".yaml", ".yml")}

    def choose_model(self, name: str | None) -> str:
        """The model that a command means: the named one, the only one, or the one called main."""
        models = self.models()
        if not models:
            raise InputError(
                f"There is no spec in {self.data / 'models'}. Start a project with `mmm init`, "
                "or point to one with --project."
            )
        if name is None:
            if len(models) > 1 and "main" not in models:
                raise InputError(f"Name the model to use: {', '.join(models)}.")
            name = "main" if "main" in models else next(iter(models))
        if name not in models:
            raise InputError(f'There is no model "{name}". {suggest(name, models)}')
        if not re.fullmatch(MODEL_NAME, name):
            raise InputError(
                f"models/{models[name].name}: a model's name has up to 64 letters, digits, "
                "hyphens and underscores. Rename the file."
            )
        if models[name].suffix == ".yml" and models[name].with_suffix(".yaml").exists():
            raise InputError(f"models holds both {name}.yaml and {name}.yml. Rename or delete one.")
        return name

    def spec(self, model: str) -> Spec:
        file = self.models()[self.choose_model(model)]
        return parse_spec(file.read_bytes(), f"models/{file.name}")

    def files(self, pattern: str) -> dict[str, Path]:
        """The files that a spec's glob matches, by name: when one was saved never matters."""
        exact = self.data / pattern
        if pattern.startswith(QUERIES):
            return {pattern: exact}
        found = [exact] if exact.is_file() else _glob(self.data, pattern)
        named = {path.relative_to(self.data).as_posix(): path for path in found if path.is_file()}
        # Hidden files, Excel's lock files and the pipeline's own outputs are never inputs.
        ignored = re.compile(r"^(versions|published)/|(^|/)(\.|~\$)")
        kept = [name for name in named if not ignored.search(name)]
        if not kept:
            present = (f"raw/{path.name}" for path in (self.data / "raw").glob("[!.]*"))
            raise InputError(
                f"No file in {self.data} matches {pattern}. {suggest(pattern, present)}"
            )
        return {name: named[name] for name in sorted(kept)}

    def add_files(self, files: Mapping[str, str | Path]) -> None:
        """Write texts and copy files into the data folder, or nothing if one would be replaced."""
        targets = {self.data / name: content for name, content in files.items()}
        targets = {
            t: c for t, c in targets.items() if not (isinstance(c, Path) and c.resolve() == t)
        }
        if taken := [target for target in targets if target.exists()]:
            raise InputError(f"{taken[0]} already exists. Choose another folder, or move it away.")
        for target, content in targets.items():
            with replacing(target) as draft:
                if isinstance(content, Path):
                    shutil.copy2(content, draft)
                else:
                    draft.write_text(content, "utf-8", newline="")

    def version(self, name: str) -> Version:
        """The stored version of that name. Every name from outside passes through here."""
        path = self.data / "versions" / name
        if not re.fullmatch(VERSION_NAME, name) or not path.is_dir():
            known = self.version_names()
            hint = f"That is a model; try {name}@latest." if name in self.models() else ""
            raise InputError(f'There is no version "{name[:80]}". {hint or suggest(name, known)}')
        return Version(path)

    def version_names(self, model: str | None = None) -> list[str]:
        """The names of the stored versions, damaged or not."""
        names = sorted(path.name for path in self.data.glob("versions/[!.]*/"))
        return [n for n in names if re.fullmatch(VERSION_NAME, n) and model in (None, model_of(n))]

    def versions(self, model: str | None = None) -> list[Version]:
        """The stored versions, oldest first. One with a damaged manifest is named and left out."""
        made = {}
        for name in self.version_names(model):
            version = Version(self.data / "versions" / name)
            try:
                made[version] = version.manifest.created
            except DamagedFile as error:
                if version.path.exists():  # Otherwise it was pruned just now.
                    warn(f"{error.what} That version is left out. Restore it, or delete it.")
        return sorted(made, key=made.__getitem__)

    def lock(self, model: str) -> FileLock:
        """Held while a model's versions are added, removed or published."""
        return FileLock(self.data / "versions" / ".locks" / model)

    @contextmanager
    def holding(self, version: Version) -> Iterator[None]:
        """Keep a version from being pruned for a whole run, which is more than its stages."""
        lock = version.progress.lock(f"run-{uuid.uuid4().hex}")
        with self.lock(version.model):
            self.version(version.name)
            lock.acquire()
        try:
            yield
        finally:
            Path(lock.lock_file).unlink(missing_ok=True)
            lock.release()

    def register(self, model: str) -> Version:
        """The version for the model's files as they are now, snapshotted if it is new."""
        manifest = self.describe(model)
        version = Version(self.data / "versions" / manifest.version)
        with self.lock(model):
            if not version.path.exists():
                with replacing(version.path) as draft:
                    self._snapshot(manifest, Version(draft))
            try:
                version.manifest  # noqa: B018  (Reading it is the test.)
            except DamagedFile as error:
                warn(f"{error.what} Its version is begun again from the same files.")
                self._snapshot(manifest, version)
            write_text(self._latest_file(model), version.name)
        return version

    def latest(self, model: str) -> Version | None:
        """The version that was last asked for, whether or not it has run."""
        try:
            return self.version(self._latest_file(model).read_text(errors="replace"))
        except (FileNotFoundError, InputError):
            return None

    def _latest_file(self, model: str) -> Path:
        return self.data / "versions" / ".latest" / model

    def file_state(self, model: str) -> str:
        """Changes when one of the model's files does, and is cheap enough to poll."""
        specs, matches = self._inputs(model)
        raw = [self.data / name for names in matches.values() for name in names]
        raw += database_files(specs.values(), self.data)
        files = [*(self.models()[name] for name in specs), *filter(Path.exists, raw)]
        return _hash([(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files])

    def query_results(self, model: str) -> list[Path]:
        """Where each of the model's queries keeps its last result, whether or not it has run."""
        return [self.data / name for name in self._inputs(model)[1] if name.startswith(QUERIES)]

    def _inputs(self, model: str) -> tuple[dict[str, Spec], dict[str, list[str]]]:
        """The model's spec and those that it names, and the files that each glob matches."""
        specs = {model: self.spec(model)}
        for name in specs[model].linked_models():
            specs[name] = self.spec(name)
            if specs[name].template != "geo_lift":
                raise InputError(f"models/{model}: lift test {name} must name a geo_lift model.")
        patterns = [pattern for spec in specs.values() for pattern in spec.file_patterns()]
        return specs, {pattern: list(self.files(pattern)) for pattern in patterns}

    def describe(self, model: str, requery: bool = True) -> Manifest:
        """The manifest that a version made now would have.

        Without `requery`, a query that has run before stands for its last result.
        """
        specs, matches = self._inputs(model)
        run_queries(specs.values(), self.data, requery)
        spec = specs[model]
        raw = {name: file_hash(self.data / name) for names in matches.values() for name in names}
        spec_files = [self.models()[name] for name in specs]
        hashes = {
            "spec_hash": _hash(
                # When a model runs and who is told cannot change its numbers.
                {name: s.model_dump(mode="json", exclude={"refresh"}) for name, s in specs.items()}
            ),
            "data_hash": _hash([matches, raw]),
            "code_hash": code_hash(),
        }
        return Manifest(
            version=f"{model}-{_hash(hashes)[:12]}",
            model=model,
            template=spec.template,
            created=datetime.now(UTC),
            seed=spec.seed,
            libraries={"mmm-pipeline": importlib.metadata.version("mmm-pipeline")}
            | library_versions(),
            files=raw | {f"models/{file.name}": file_hash(file) for file in spec_files},
            matches=matches,
            **hashes,
        )

    def _snapshot(self, manifest: Manifest, draft: Version) -> None:
        for name, digest in manifest.files.items():
            copy = draft.snapshot / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.data / name, copy)
            if file_hash(copy) != digest:
                raise InputError(f"{name} changed while it was read. Run again once it is saved.")
        draft.write_json("manifest", manifest.model_dump(mode="json"))


def _glob(folder: Path, pattern: str) -> set[Path]:
    """Like Path.glob in any letter case, whose time grows exponentially with a pattern's stars."""
    found = {folder}
    for part in re.sub(r"(\*\*/)+", "**/", pattern.casefold()).split("/"):
        folders = [path for path in found if path.is_dir()]
        if part == "**":
            tops = [path for path in folders if path.parent not in found]
            found = {*folders, *(below for path in tops for below in path.rglob("*"))}
        else:
            inside = (child for path in folders for child in path.iterdir())
            found = {path for path in inside if fnmatchcase(path.name.casefold(), part)}
    return found


def _hash(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
