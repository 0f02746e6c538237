"""What the scorer knows about words and the world, and how that is built from a corpus."""

from essaymark.knowledge.pack import STARTER, Knowledge, locked_pack, open_pack, pack_folder

__all__ = ["STARTER", "Knowledge", "locked_pack", "open_pack", "pack_folder"]
