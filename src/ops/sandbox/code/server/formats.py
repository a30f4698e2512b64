# mypy: disable-error-code="import-not-found, misc, method-assign, assignment"
"""Adds E2B's kinds of result to an IPython kernel: data frames, charts, JSON, and the images that Pillow shows or
saves. A new kernel calls `install`. pandas and matplotlib are not imported until a cell uses them."""

import functools
import json
import sys
import warnings
from typing import Any

from IPython.core.formatters import BaseFormatter, JSONFormatter
from IPython.display import display
from PIL import Image


def is_instance(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def plain(value: Any, strict: bool = False) -> Any:
    """Returns a copy that has only JSON's types. If strict, an unknown type is a TypeError, and otherwise text."""

    def convert(item: Any) -> Any:
        if item is getattr(sys.modules.get("pandas"), "NaT", None) or type(item).__name__ == "NAType":
            return None
        for method in ("isoformat", "tolist"):
            if hasattr(item, method):
                return getattr(item, method)()
        if strict:
            raise TypeError(type(item))
        return str(item)

    return json.loads(json.dumps(value, default=convert), parse_constant=lambda _: None)


class DataFormatter(BaseFormatter):
    format_type = "e2b/data"
    print_method = "_repr_e2b_data_"
    _return_type = (dict, str)

    def __call__(self, value: Any) -> Any:
        if not is_instance(value, "pandas", "DataFrame"):
            return super().__call__(value)
        # A large frame is still shown as text, whose middle pandas leaves out.
        if value.size > 500_000:
            return None
        return plain({str(name): column.tolist() for name, column in value.items()})


class ChartFormatter(BaseFormatter):
    format_type = "e2b/chart"
    print_method = "_repr_e2b_chart_"
    _return_type = (dict, str)

    def __call__(self, value: Any) -> Any:
        if not is_instance(value, "matplotlib.figure", "Figure"):
            return super().__call__(value)
        try:
            from e2b_charts import chart_figure_to_dict

            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return plain(chart_figure_to_dict(value))
        except Exception:
            # The figure is still shown as an image.
            return {}


class CollectionFormatter(JSONFormatter):
    def __call__(self, value: Any) -> Any:
        if not isinstance(value, (list, dict)):
            return super().__call__(value)
        try:
            return plain(value, strict=True)
        except (TypeError, ValueError, RecursionError):
            return None


def show_pillow_images() -> None:
    save = Image.Image.save

    @functools.wraps(save)
    def save_and_show(image: Any, fp: Any, *args: Any, **options: Any) -> None:
        save(image, fp, *args, **options)
        if isinstance(fp, str):
            display(image)

    Image.Image.save = save_and_show
    Image.Image.show = lambda image, title=None: display(image)


def install(shell: Any) -> None:
    shown = shell.display_formatter
    for kind in (DataFormatter, ChartFormatter, CollectionFormatter):
        formatter = kind(parent=shown)
        shown.formatters[formatter.format_type] = formatter
    shown.formatters["text/plain"].max_seq_length = 0
    show_pillow_images()
