# Builds the manual as a site in target/site: mkdocs build
# docs/site_hooks.py adds the pages that are outside docs/, and writes llms.txt.
site_name: abx
site_description: Sandboxes for people and AI agents, on your own machine or in a cloud.
repo_url: https://github.com/alibaba-agent-sandbox/agent-sandbox
edit_uri: ''
site_dir: target/site
strict: true
use_directory_urls: false
hooks: [docs/site_hooks.py]
watch: [README.md, README.zh.md, CONTRIBUTING.md, generated]
exclude_docs: |
  /site_hooks.py
  __pycache__/
validation:
  omitted_files: warn
  links: {anchors: warn, absolute_links: warn, unrecognized_links: warn}

theme:
  name: material
  # The system's fonts, since Google's cannot be loaded in China.
  font: false
  features: [navigation.tabs, navigation.sections, navigation.footer, search.highlight]
  palette:
    - {media: '(prefers-color-scheme: light)', scheme: default}
    - {media: '(prefers-color-scheme: dark)', scheme: slate}
extra:
  generator: false
plugins:
  # Chinese is cut into words by jieba, which marks their ends with U+200B.
  - search: {separator: '[\s\u200b\-,:!=\[\]()"`/，。：；、（）“”]+'}
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  # The same anchors as on GitHub, also for Chinese headings.
  - toc: {permalink: true, slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}}

not_in_nav: /reference/
nav:
  - English:
      - Introduction: index.md
      - install.md
      - Guides:
          - guides/run-tests.md
          - guides/dev-sandbox.md
          - guides/coding-agent.md
          - guides/data-analysis.md
          - guides/e2b-programs.md
          - guides/alibaba-cloud.md
          - guides/named-commands.md
      - Concepts:
          - concepts/sandboxes.md
          - concepts/commands.md
          - concepts/files.md
          - concepts/repositories.md
          - concepts/volumes.md
          - concepts/network.md
          - concepts/templates.md
          - concepts/publishing.md
          - concepts/builds.md
          - concepts/providers.md
          - concepts/local.md
          - concepts/docker.md
          - concepts/isolation.md
          - concepts/code.md
          - concepts/mcp.md
          - concepts/serve.md
          - concepts/serve-domain.md
          - concepts/settings.md
      - Reference:
          - troubleshooting.md
          - glossary.md
          - examples.md
          - All commands: reference/en/abx.md
          - All settings: reference/en/settings.md
          - reference/en/errors.md
          - e2b-api.md
          - serve-fields.md
          - limits.md
          - migration.md
          - speed.md
      - Development:
          - contributing.md
          - architecture.md
          - spec.md
          - tests.md
          - writing-a-plugin.md
  - 中文:
      - 简介: zh/index.md
      - 指南:
          - zh/guides/run-tests.md
          - zh/guides/dev-sandbox.md
          - zh/guides/coding-agent.md
          - zh/guides/data-analysis.md
          - zh/guides/e2b-programs.md
          - zh/guides/alibaba-cloud.md
          - zh/guides/named-commands.md
      - 参考:
          - zh/troubleshooting.md
          - 全部命令: reference/zh/abx.md
          - reference/zh/settings.md
          - reference/zh/errors.md
