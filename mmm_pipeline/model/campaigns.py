"""Campaigns within a channel: spend columns that the spec calls `part_of` it."""

from collections.abc import Sequence

from mmm_pipeline.spec.model import ModelSpec


def campaigns_by_channel(model: ModelSpec, names: Sequence[str]) -> dict[str, list[str]]:
    """Each channel that some of `names` are part of, and its campaigns.

    A channel with spend under its own name counts that spend as one of its campaigns.
    """
    parents = sorted({parent for name in names if (parent := model.channel(name).part_of)})
    return {
        parent: [name for name in names if (model.channel(name).part_of or name) == parent]
        for parent in parents
    }
