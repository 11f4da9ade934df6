"""From the files as they were downloaded to the weekly panel."""

from mmm_pipeline import panel as panels
from mmm_pipeline import review
from mmm_pipeline.errors import InputError
from mmm_pipeline.store import Version, replacing
from mmm_pipeline.store.damage import file_hash

from .declaration import Output, stage


@stage("inputs")
def raw_exports(version: Version) -> Output:
    """The spec and its files, as they were when the version was made."""
    files = version.manifest.files
    for name, digest in files.items():
        if file_hash(version.snapshot / name) != digest:
            raise InputError(f"{version.snapshot / name} was edited. Edit data/{name} instead.")
    review.catalogue(version.spec.template).require_known(version.spec.scorecard.thresholds)
    size = sum((version.snapshot / name).stat().st_size for name in files)
    return Output(facts={"files": len(files), "megabytes": round(size / 1e6, 3)})


@stage("inputs", deps=[raw_exports])
def panel(version: Version) -> Output:
    """Every source on the same weeks and geos, reconciled to the files."""
    with replacing(version.panel_file) as database:
        tables = panels.build_panel(version.spec, version.files, database)
    findings = tables["data_checks"]
    facts = {
        "weeks": tables["panel"]["week"].nunique(),
        "findings": " ".join(findings["message"][:10]),
    }
    if len(currencies := tables["reconciliation"].query("role == 'spend'")["currency"].dropna()):
        facts["currency"] = currencies.mode()[0]
    return Output(tables, facts)
