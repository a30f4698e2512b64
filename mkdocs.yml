# Builds the reference as a site: mkdocs build
site_name: abx
docs_dir: generated
site_dir: target/site
strict: true
exclude_docs: |
  /completions/
  /man/
validation:
  links: {anchors: warn, absolute_links: warn, unrecognized_links: warn}
nav:
  - abx: index.md
  - English: reference/en/abx.md
  - 中文: reference/zh/abx.md
not_in_nav: /reference/
