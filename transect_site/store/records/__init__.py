"""What the store keeps besides `Run`s and Specs."""

from transect_site.store.records.analysis import Analysis, RunRecords, Scan, ScannerRecord
from transect_site.store.records.catalog import Catalog, Comparison, Variant
from transect_site.store.records.entry import Entry, LayerJudging, LayerRef, title_tallies
from transect_site.store.records.logs import LeftOut, LogRecord, Reason, Source, SourcePart

__all__ = [
    "Analysis",
    "Catalog",
    "Comparison",
    "Entry",
    "LayerJudging",
    "LayerRef",
    "LeftOut",
    "LogRecord",
    "Reason",
    "RunRecords",
    "Scan",
    "ScannerRecord",
    "Source",
    "SourcePart",
    "Variant",
    "title_tallies",
]
