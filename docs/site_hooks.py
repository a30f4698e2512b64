"""MkDocs hooks that make one site of the whole manual.

The pages are written to be read in the repository, so they link to files outside docs/. These hooks add the READMEs
and the generated reference to the site, point each link at the right page or at the repository, and write llms.txt
beside a Markdown copy of each page.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parent.parent
# Where each file or folder of the repository is in the site.
PLACES = {
    "README.md": "index.md",
    "README.zh.md": "zh/index.md",
    "CONTRIBUTING.md": "contributing.md",
    "e2e/README.md": "tests.md",
    "generated/reference": "reference",
    "generated/schemas": "schemas",
    "docs": "",
}
# A fenced code block, which is left alone, or the path in a relative link.
CODE_OR_LINK = re.compile(r"^```.*?^```$|(?<=\]\()(?P<path>[^):#\s]+)(?=[)#])", re.MULTILINE | re.DOTALL)

pages: list[Page] = []


def place_of(path: Path) -> str | None:
    for source, place in PLACES.items():
        if path.is_relative_to(ROOT / source):
            return (place / path.relative_to(ROOT / source)).as_posix()
    return None


def on_files(files: Files, config: MkDocsConfig) -> None:
    for source in [ROOT / name for name, place in PLACES.items() if place]:
        for path in filter(Path.is_file, [source, *source.rglob("*")]):
            files.append(File.generated(config, str(place_of(path)), abs_src_path=str(path)))


def on_nav(nav: Navigation, **_: object) -> None:
    pages[:] = nav.pages


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, **_: object) -> str:
    def relink(found: re.Match[str]) -> str:
        if not found["path"]:
            return found[0]
        target = (Path(str(page.file.abs_src_path)).parent / found["path"]).resolve()
        if not target.exists():
            raise PluginError(f"{page.file.src_uri} links to {found['path']}, which does not exist")
        if place := place_of(target):
            return posixpath.relpath(place, posixpath.dirname(page.file.src_uri) or ".")
        return f"{config.repo_url}/blob/HEAD/{target.relative_to(ROOT).as_posix()}"

    # Every command's page has the same headings and error codes, which would crowd the guides out of a search.
    if page.file.src_uri.startswith("reference/"):
        page.meta["search"] = {"boost": 0.3}
    return CODE_OR_LINK.sub(relink, markdown)


def on_post_page(html: str, page: Page, config: MkDocsConfig) -> str:
    copy = Path(config.site_dir, page.file.src_uri)
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(page.markdown or "")
    # A browser chooses the form of Chinese characters by the page's language.
    is_chinese = "zh" in page.file.src_uri.split("/")
    return html.replace('<html lang="en"', '<html lang="zh-Hans"', 1) if is_chinese else html


def on_post_build(config: MkDocsConfig) -> None:
    sections: dict[str, list[str]] = {}
    for page in pages:
        heading = ": ".join(str(section.title) for section in reversed(list(page.ancestors)))
        sections.setdefault(heading, []).append(f"- [{page.title}]({page.file.src_uri})")
    parts = [f"# {config.site_name}", f"> {config.site_description}"]
    parts.append("`abx skill` prints a short guide for an agent, and `abx schema` describes every command as JSON.")
    parts += ["\n".join([f"## {heading}\n", *links]) for heading, links in sections.items()]
    Path(config.site_dir, "llms.txt").write_text("\n\n".join(parts) + "\n")
