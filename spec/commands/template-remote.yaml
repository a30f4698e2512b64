# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# Templates that a service has. But for `info`, these are the commands of E2B CLI 2.20.0.
shared:
  - &project {name: --project, short: t, type: string, setting: project_id, value_name: ID, help: {en: Project to list the templates of, zh: 列出哪个项目的模板}}
  - &team {name: --team, type: string, setting: project_id, hidden: true, help: {en: The former name of --project, zh: --project 的旧名称}}
  - &selection
    - {name: template, type: template-ref, required: false, help: {en: Template id or name, zh: 模板 ID 或名称}}
    - {name: --select, short: s, type: flag, help: {en: Choose from a list, zh: 从列表中选择}}
    - *project
    - *team
    - {name: --config, type: string, ignored: true, help: {en: Has no effect, zh: 不起作用}}
    - {use: yes}
  - &changed {json: summary, rows: changed, footer: "{% if result.changed %}\n{% else %}{{ result.summary.message }}{% endif %}"}
  - &path {name: --path, short: p, type: path, default: ., help: {en: Directory of the project, zh: 项目目录}}
  - &dockerfile {name: --dockerfile, short: d, type: path, value_name: FILE, help: {en: 'Dockerfile; by default, e2b.Dockerfile, then Dockerfile', zh: Dockerfile；未指定时依次查找 e2b.Dockerfile 和 Dockerfile}}
  - &cmd {name: --cmd, short: c, type: string, value_name: LINE, help: {en: Command that each sandbox starts with, zh: 沙箱启动时运行的命令}}
  - &ready {name: --ready-cmd, type: string, value_name: LINE, help: {en: Command that succeeds once the sandbox is ready, zh: 沙箱就绪后才会成功的命令}}
  - &cpu {name: --cpu-count, type: integer, min: 1, value_name: N, help: {en: CPU cores, zh: CPU 核数}}
  - &memory {name: --memory-mb, type: integer, min: 1, value_name: MB, help: {en: Memory; an even number, zh: 内存；必须是偶数}}

types:
  TemplateInfo:
    about: A template, as its service describes it, less any password.
    fields:
      members: {type: map<json>, from: reply | without_passwords}

  TemplateChange:
    about: What was done to some templates.
    fields:
      summary: {type: Success}
      chosen: {type: list<string>}
      changed: {type: list<ChangedTemplate>}

  ChangedTemplate:
    about: One of them.
    fields:
      label: {type: string}
      names: {type: list<string>}

  BuildLine:
    about: One line of a build's log.
    fields:
      seconds: {type: string}
      time: {type: string}
      level: {type: string}
      message: {type: string}

  BuiltTemplate:
    about: A template that the service has built.
    fields:
      name: {type: string}
      templateId: {type: string}
      buildId: {type: string}

  FinishedBuild:
    about: The end of a build.
    fields:
      template: {type: BuiltTemplate}

commands:
  - command: template list
    effect: reads
    aliases: [ls]
    profile: standard
    needs: templates.read
    about: {en: List templates, zh: 列出模板}
    args:
      - *project
      - *team
      - {name: --format, short: f, type: output-format, default: pretty, help: {en: Output format, zh: 输出格式}}
    examples: [abx template list --format json]
    call:
      <<: &listing
        with: {teamID: {setting: project_id}}
        take: reply | sort_each("aliases")
      operation: platform.list_templates
      # E2B answers 400 when there are too many templates for one reply.
      otherwise:
        on: 400
        call: {<<: *listing, operation: platform.list_templates_by_page, pages: {limit: 0}}
    result: list<object>
    show:
      gap: true
      table:
        - {label: ACCESS, value: '{% if item.public %}Public{% else %}Private{% endif %}'}
        - {label: TEMPLATE ID, value: '{{ item.templateID }}'}
        - {label: TEMPLATE NAME, value: '{{ (item.aliases or []) | join(", ") }}'}
        - {label: VCPUS, value: '{{ item.cpuCount }}'}
        - {label: RAM MIB, value: '{{ item.memoryMB }}'}
        - {label: CREATED BY, value: '{% if item.createdBy %}{{ item.createdBy.email }}{% endif %}'}
        - {label: CREATED AT, value: '{{ item.createdAt | local_date }}'}
        - {label: DISK SIZE MIB, value: '{{ item.diskSizeMB }}'}
        - {label: ENVD VERSION, value: '{{ item.envdVersion }}'}
      empty: No templates found.

  - command: template info
    effect: reads
    profile: extension
    needs: templates.read
    about: {en: Describe a template, zh: 查看模板的详细信息}
    args:
      - {name: template, type: template-ref, help: {en: Template id, zh: 模板 ID}}
      - {name: --official-api, type: flag, help: {en: "Ask Alibaba Cloud's GetTemplate, with the AccessKey", zh: 使用 AccessKey 调用阿里云的 GetTemplate}}
      - {use: region}
      - {name: --team-id, type: string, setting: team_id, value_name: ID, requires: official_api, help: {en: Team of the template; needed if the account has several, zh: 模板所属的团队；账号有多个团队时必须指定}}
    examples: [abx template info $TEMPLATE, abx template info $TEMPLATE --official-api]
    variants:
      - when: [official_api]
        call: {operation: ops.template.deploy.official_info}
        <<: &described
          on: {404: {error: template_not_found}}
          result: TemplateInfo
          show: {json: members, rows: members, line: '{{ item.key }}: {{ item.value if item.value is string else item.value | json }}'}
    call: {operation: platform.get_template, with: {templateID: $template}}
    <<: *described

  - command: template delete
    effect: destroys
    aliases: [dl]
    profile: standard
    needs: templates.read
    about: {en: Delete templates, zh: 删除模板}
    args: *selection
    examples: [abx template delete $TEMPLATE, abx --json template delete $TEMPLATE --yes]
    call: {operation: ops.template.remote.delete}
    result: TemplateChange
    show:
      <<: *changed
      text: "{% if result.chosen %}\nSandbox templates to delete\n{{ result.chosen | lines }}\n\n{% endif %}"
      line: '- Deleting sandbox template {{ item.label }}'

  - command: template publish
    effect: changes
    aliases: [pb]
    profile: standard
    needs: templates.build
    about: {en: Make templates public, zh: 向所有人公开模板}
    args: *selection
    examples: [abx template publish $TEMPLATE]
    call: {operation: ops.template.remote.set_access, with: {public: true}}
    result: TemplateChange
    show:
      <<: *changed
      text: "{% if result.chosen %}Sandbox templates to publish\n{{ result.chosen | lines }}\n\n{% endif %}"
      line: "- Publishing sandbox template {{ item.label }}{% if item.names %}\n  Published as: {{ item.names | join(', ') }}{% endif %}"

  - command: template unpublish
    effect: changes
    aliases: [upb]
    profile: standard
    needs: templates.build
    about: {en: Make templates private, zh: 取消公开模板}
    args: *selection
    examples: [abx template unpublish $TEMPLATE]
    call: {operation: ops.template.remote.set_access, with: {public: false}}
    result: TemplateChange
    show:
      <<: *changed
      text: "{% if result.chosen %}Sandbox templates to unpublish\n{{ result.chosen | lines }}\n\n{% endif %}"
      line: '- Unpublishing sandbox template {{ item.label }}'

  - command: template create
    effect: destroys
    costs: true
    aliases: [ct]
    profile: standard
    needs: templates.build
    about: {en: Have the service build a template from a Dockerfile, zh: 由服务根据 Dockerfile 构建模板}
    details:
      en: It needs no Docker, but the local provider or a service with E2B's build routes. On alicloud-express use 'abx deploy'.
      zh: 不需要 Docker，但需要 local 提供方或提供 E2B 构建接口的服务。在 alicloud-express 上请使用“abx deploy”。
    args:
      - {name: name, type: string, value_name: TEMPLATE_NAME, help: {en: Name of the template, zh: 模板名称}}
      - *path
      - *dockerfile
      - {<<: *cmd, requires: ready_cmd}
      - *ready
      - {<<: *cpu, default: 2}
      - {<<: *memory, default: 1024}
      - {name: --min-free-disk-mb, type: integer, min: 0, value_name: MB, help: {en: Disk space to leave free, zh: 需要保留的空闲磁盘空间}}
      - {name: --no-cache, type: flag, help: {en: Run every step again, zh: 不使用缓存，重新执行每一步}}
    examples: [abx template create my-template --memory-mb 2048]
    call: {operation: ops.template.hosted_build.create}
    feed: {of: BuildLine, follow: false}
    result: FinishedBuild
    show:
      json: template
      header: "\nBuilding sandbox template...\n\n"
      line: '{{ item.seconds | pad(-5) }} | {{ item.time }} {{ item.level | upper | pad(-5) }} {{ item.message }}'
      footer: "\n✅ Building sandbox template {{ result.template.name }} finished.\nStart a sandbox with: abx create {{ result.template.name }}"

  - command: template migrate
    effect: changes
    profile: standard
    about: {en: Turn a Dockerfile and e2b.toml into a template for an SDK, zh: 将 Dockerfile 和 e2b.toml 转换为 SDK 模板}
    details: {en: The old files get the ending .old., zh: 原有文件会加上 .old 后缀。}
    args:
      - *path
      - *dockerfile
      - {name: --config, type: path, default: e2b.toml, value_name: FILE, help: {en: The old settings, zh: 原有的配置文件}}
      - {name: --name, short: n, type: string, help: {en: Name of the template, zh: 模板名称}}
      - *cmd
      - *ready
      - *cpu
      - *memory
      - {name: --language, short: l, type: choice, choices: [typescript, python-sync, python-async], help: {en: Language; asked for if left out, zh: 语言；省略时会询问}}
    examples: [abx template migrate --language python-sync]
    call: {operation: ops.template.sdk_project.migrate}
    result: Project
    show:
      text: 'Wrote template {{ result.name }} to {{ result.directory }}:'
      rows: files
      line: '  {{ item }}'
