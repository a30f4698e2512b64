# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# Starting a template project, and installing templates from the catalogue.
shared:
  - &token
    name: --token
    type: secret
    help:
      en: GitHub token for this run, sent to a mirror too; prefer 'abx config set github_token', which stays out of the shell's history
      zh: 仅用于本次运行的 GitHub 令牌，也会发送给镜像站；建议改用“abx config set github_token”，以免留在 shell 历史中

types:
  ScaffoldCase:
    about: A built-in starting point.
    fields:
      case: {type: string}
      description: {type: string}

  Project:
    about: A template project that has been written.
    fields:
      name: {type: string}
      directory: {type: string}
      files: {type: list<string>, about: Relative to the directory.}

  Survey:
    about: What `--adopt` would show to the model.
    fields:
      sent: {type: list<string>}
      left_out: {type: list<LeftOut>}

  LeftOut:
    about: A file or directory that is not sent.
    fields:
      path: {type: string}
      reason: {type: string, about: '`directory`, `symlink`, `unreadable`, `ignored`, `secret-name`, `too-large`, `binary` or `secret-content`.'}

  IndexEntry:
    about: A template in the index.
    fields:
      name: {type: string}
      description: {type: string}
      repo: {type: string, about: '`owner/repo` on GitHub.'}
      path: {type: json, about: A string or null.}
      ref: {type: json, about: A string or null.}
      tags: {type: list<string>}
      author: {type: string}
      capabilities: {type: list<string>}
      status: {type: string}

  Installed:
    about: Where a template's source now is.
    fields:
      Alias: {type: string}
      Source: {type: string}
      Cached: {type: string, about: The directory; empty for a built-in template.}
      Status: {type: string, about: '`ready`, `installed-locally` or `built-in`.'}
      TemplateID: {type: 'string?'}
      BuildID: {type: 'string?'}
      ACR Image: {type: 'string?'}

  Installation:
    about: An installed template, and what its manifest asks for.
    fields:
      installed: {type: Installed}
      cpu: {type: 'number?'}
      memory: {type: 'number?'}

commands:
  - group: template
    aliases: [tpl]
    profile: standard
    about: {en: 'Write, find, publish and manage templates', zh: 编写、查找、发布和管理模板}

  - command: template scaffold
    effect: destroys
    costs: true
    profile: extension
    about: {en: 'Write a template project: a Dockerfile, a manifest and named commands', zh: 生成模板项目：Dockerfile、清单和命名命令}
    details:
      en: |-
        It builds nothing and creates nothing in the cloud. With --prompt, Qwen Code sends your
        description to a language model; with --adopt, your project's source too, without files that look secret.
      zh: |-
        不会构建镜像，也不会在云上创建任何资源。使用 --prompt 时，Qwen Code 会把描述发送给大模型；
        使用 --adopt 时，还会发送项目源码（不含密钥）。
    args:
      - {name: directory, type: path, required: false, help: {en: 'Where to write it; by default, ./<name>', zh: '写入的目录；未指定时为 ./<name>'}}
      - {name: --template, short: t, type: choice, choices: [python, node, minimal], value_name: CASE, help: {en: Built-in starter project, zh: 作为起点的内置样例}}
      - {name: --from, type: string, value_name: REF, conflicts_with: template, help: {en: "Copy another template's source: a directory, a name in the index, or owner/repo[//subdir][@ref]", zh: '复制其他模板的源码：目录、索引中的名称或 owner/repo[//subdir][@ref]'}}
      - {name: --prompt, type: string, value_name: TEXT, conflicts_with: [template, from], help: {en: Have Qwen Code write it from this description, zh: 由 Qwen Code 根据这段描述编写}}
      - {name: --adopt, type: flag, conflicts_with: [template, from, prompt], help: {en: 'Have Qwen Code add the template files to the project in DIRECTORY, or here', zh: 由 Qwen Code 为 DIRECTORY（默认当前目录）中的项目添加模板文件}}
      - {name: --hint, type: string, value_name: TEXT, requires: adopt, help: {en: 'With --adopt: what the code does not say, such as ports', zh: 配合 --adopt：代码中没有体现的信息，例如端口}}
      - {name: --dry-run, type: flag, requires: adopt, help: {en: 'With --adopt: list what would be sent, and stop', zh: 配合 --adopt：只列出将要发送的文件}}
      - {name: --name, type: string, help: {en: Name of the template, zh: 模板名称}}
      - {use: yes, help: {en: 'Do not ask; needed for --prompt and --adopt without a terminal', zh: 跳过确认；没有终端时，--prompt 和 --adopt 需要此选项}}
      - {name: --list, type: flag, help: {en: List the built-in starter projects, zh: 列出内置样例}}
      - {name: --force, type: flag, help: {en: Replace files that exist, zh: 覆盖已存在的文件}}
    examples:
      - abx template scaffold -t python --name myapp
      - abx template scaffold --from owner/repo
      - abx template scaffold --prompt "a python data science env"
      - abx template scaffold --adopt . --hint "listens on 8080"
      - abx template scaffold --list
    variants:
      - when: [list]
        call: {operation: ops.template.scaffold.cases}
        result: list<ScaffoldCase>
        show:
          table:
            - {label: {en: Case, zh: 样例}, value: '{{ item.case }}'}
            - {label: {en: Description, zh: 说明}, value: '{{ item.description }}'}
      - when: [dry_run]
        call: {operation: ops.template.generate.survey}
        result: Survey
        show:
          text: {en: "Would be sent:\n{{ result.sent | lines }}", zh: "将会发送：\n{{ result.sent | lines }}"}
          rows: left_out
          line: {en: 'Left out ({{ item.reason }}): {{ item.path }}', zh: '不会发送（{{ item.reason }}）：{{ item.path }}'}
      - when: [adopt]
        call: {operation: ops.template.generate.adopt}
        result: Project
        show: &written
          text: {en: 'Wrote template {{ result.name }} to {{ result.directory }}:', zh: '已将模板 {{ result.name }} 写入 {{ result.directory }}：'}
          rows: files
          line: '  {{ item }}'
    call: {operation: ops.template.scaffold.project}
    result: Project
    show: *written

  - command: template init
    effect: changes
    aliases: [it]
    profile: standard
    about: {en: Write a template that is built with an SDK, zh: 生成通过 SDK 构建的模板}
    details:
      en: It makes the directory NAME. A Makefile or package.json beside that directory gets the two build targets.
      zh: 会创建名为 NAME 的目录。如果旁边已有 Makefile 或 package.json，两个构建目标会添加到其中。
    args:
      - {name: --path, short: p, type: path, default: ., help: {en: Directory to make it in, zh: 在哪个目录中创建}}
      - {name: --name, short: n, type: string, help: {en: Name of the template; asked for if left out, zh: 模板名称；省略时会询问}}
      - {name: --language, short: l, type: choice, choices: [typescript, python-sync, python-async], help: {en: Language; asked for if left out, zh: 语言；省略时会询问}}
    examples: [abx template init --name demo --language python-sync]
    call: {operation: ops.template.sdk_project.init}
    result: Project
    show:
      text: 'Wrote template {{ result.name }} to {{ result.directory }}:'
      rows: files
      line: '  {{ item }}'

  - command: template search
    effect: reads
    profile: extension
    about: {en: Search the index of templates, zh: 搜索模板索引}
    details:
      en: The index is kept for an hour. If it cannot be fetched, an older copy is used with a warning.
      zh: 索引会缓存一小时。无法获取时会使用较旧的缓存并给出警告。
    args:
      - {name: query, type: string, help: {en: 'Part of a name, description, author or tag', zh: 名称、说明、作者或标签的一部分}}
      - {name: --tag, short: t, type: string, help: {en: Only those with this tag, zh: 只显示带有该标签的模板}}
      - {name: --status, short: s, type: choice, choices: [official, community, experimental], help: {en: Only those of this status, zh: 只显示该状态的模板}}
      - {name: --index-url, type: string, value_name: URL, help: {en: "URL or file of the index; by default, ABX_DEFAULT_TEMPLATE_INDEX_URL, then the project's own", zh: 索引的 URL 或文件；未指定时取 ABX_DEFAULT_TEMPLATE_INDEX_URL，否则使用官方索引}}
      - *token
      - {name: --refresh, type: flag, help: {en: Fetch the index even if the copy is fresh, zh: 忽略缓存，重新获取索引}}
    examples: [abx template search python, abx template search browser --status official]
    call: {operation: ops.template.catalog.search}
    result: list<IndexEntry>
    show:
      table:
        - {label: {en: Name, zh: 名称}, value: '{{ item.name }}'}
        - {label: {en: Description, zh: 说明}, value: '{{ item.description }}'}
        - {label: {en: Tags, zh: 标签}, value: '{{ item.tags | join(", ") }}'}
        - {label: {en: Status, zh: 状态}, value: '{{ item.status }}'}
      empty: {en: "No templates matching '{{ query }}'.", zh: '没有与“{{ query }}”匹配的模板。'}
      footer:
        en: '{% if result %}{{ result | length }} template(s) found.{% endif %}'
        zh: '{% if result %}找到 {{ result | length }} 个模板。{% endif %}'

  - command: template install
    effect: destroys
    costs: true
    profile: extension
    about: {en: Download a template and publish it, zh: 下载并发布模板}
    details:
      en: |-
        REF is tried as a local directory, a built-in template, a name in the index, and last as
        owner/repo[//subdir][@ref] on GitHub. It is then published as by 'abx deploy', which runs its
        Dockerfile and can cost money.
      zh: REF 会依次按本地目录、内置模板、索引中的名称、GitHub 上的 owner/repo[//subdir][@ref] 解析。随后会像“abx deploy”一样发布，这会执行其 Dockerfile，并可能产生费用。
    args:
      - {name: reference, type: string, value_name: REF, help: {en: The template, zh: 模板}}
      - {name: --download-only, type: flag, help: {en: Do not build or publish it, zh: 不构建，也不发布}}
      - {name: --dir, type: path, help: {en: 'A new or empty directory to put it in; by default, under ~/.abx/templates', zh: 存放到一个不存在或为空的目录；未指定时存放在 ~/.abx/templates 下}}
      - {name: --alias, short: a, type: string, help: {en: Name for the template, zh: 模板的别名}}
      - {name: --registry-url, type: string, value_name: URL, help: {en: "A mirror of GitHub's API", zh: GitHub API 的镜像地址}}
      - {name: --registry-type, type: choice, choices: [github, local], value_name: TYPE, help: {en: 'How to read REF; by default, abx detects it', zh: 如何解析 REF；未指定时自动判断}}
      - *token
      - {name: --acr-namespace, type: string, setting: acr_namespace, value_name: NAME, help: {en: ACR namespace, zh: ACR 命名空间}}
      - {name: --cpu, type: number, value_name: CORES, help: {en: CPU cores, zh: CPU 核数}}
      - {name: --memory, type: integer, min: 1, value_name: MB, help: {en: Memory, zh: 内存}}
      - {use: region}
      - {use: yes, help: {en: Do not ask before anything that costs money, zh: 执行可能产生费用的操作前不再确认}}
    examples:
      - abx template install owner/repo --acr-namespace my-ns
      - abx template install node-web --download-only
      - abx template install owner/repo//subdir@v1.0.0 --download-only --dir ./local
    call: {operation: ops.template.catalog.install}
    result: Installation
    show:
      json: installed
      fields:
        - {label: {en: Alias, zh: 别名}, value: '{{ result.installed.Alias }}'}
        - {label: {en: Source, zh: 来源}, value: '{{ result.installed.Source }}'}
        - {label: {en: Cached, zh: 位置}, value: '{{ result.installed.Cached }}'}
        - {label: CPU, value: '{{ result.cpu }}'}
        - {label: {en: Memory (MB), zh: 内存（MB）}, value: '{{ result.memory }}'}
        - {label: {en: TemplateID, zh: 模板 ID}, value: '{{ result.installed.TemplateID }}'}
        - {label: {en: Image, zh: 镜像}, value: '{{ result.installed["ACR Image"] }}'}
        - {label: {en: Status, zh: 状态}, value: '{{ result.installed.Status }}'}
