# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# A template's builds, their logs, and the tags that point at them.
shared:
  - &reads
    profile: native
    effect: reads
    needs: templates.build
    on: {404: {error: template_not_found}}
  - &template {name: template, type: template-ref, help: {en: Template id or name, zh: 模板 ID 或名称}}
  - &build {name: build, type: template-ref, value_name: BUILD_ID, help: {en: "Build id, from 'abx template builds'", zh: 构建 ID，见“abx template builds”}}
  - &tag {name: tag, type: template-ref, value_name: TAG, help: {en: The tag, zh: 标签}}
  - &tags {name: tags, type: string, many: true, value_name: TAG, help: {en: 'Letters, digits, dots, - and _', zh: 由字母、数字、点、- 和 _ 组成}}
  - &build_column {label: {en: Build, zh: 构建}, value: '{{ item.buildId }}'}
  - &log
    on: {404: {error: build_not_found}}
    result: list<BuildLogLine>
    show: {line: '{{ item.timestamp }} {{ (item.level or "") | upper | pad(-5) }} {{ item.message }}'}

types:
  TemplateBuild:
    about: One build of a template.
    fields:
      buildId: {type: string, from: buildID}
      status: {type: 'string?', about: '`waiting`, `building`, `ready` or `error`.'}
      tags: {type: list<string>, about: The tags that point at it.}
      createdAt: {type: 'time?'}
      finishedAt: {type: 'time?'}
      cpuCount: {type: 'integer?'}
      memoryMB: {type: 'integer?'}
      diskSizeMB: {type: 'integer?'}

  BuildState:
    about: How a build stands.
    fields:
      status: {type: 'string?', about: '`waiting`, `building`, `ready` or `error`.'}
      reason: {type: 'BuildFailure?'}

  BuildFailure:
    about: Why a build has failed.
    fields:
      message: {type: 'string?'}
      step: {type: 'string?', about: '`base`, `finalize`, or the number of a step from 1.'}

  BuildLogLine:
    about: One entry of a build's log.
    fields:
      timestamp: {type: 'time?'}
      level: {type: 'string?'}
      message: {type: 'string?'}
      step: {type: 'string?'}

  TemplateAlias:
    about: The template that has a name.
    fields:
      templateId: {type: string, from: templateID}
      public: {type: 'boolean?'}

  TemplateTag:
    about: A tag, and the build that it points at.
    fields:
      tag: {type: string}
      buildId: {type: string, from: buildID}
      createdAt: {type: 'time?'}

  AssignedTags:
    about: Tags that now point at a build.
    fields:
      tags: {type: list<string>}
      buildId: {type: 'string?', from: buildID}

  TagAssignment:
    about: A build that a tag has pointed at.
    fields:
      buildId: {type: string}
      assignedAt: {type: 'time?'}

  TagCheck:
    about: Whether a template has a tag.
    fields:
      exists: {type: boolean}

  TagCount:
    about: How many tags a template has.
    fields:
      total: {type: integer}

commands:
  - <<: *reads
    command: template builds
    about: {en: "List a template's builds, newest first", zh: 列出模板的构建，最新的在前}
    args:
      - *template
      - {name: --status, type: choice, choices: [waiting, building, ready, error], help: {en: Only builds in this state, zh: 只列出该状态的构建}}
      - {name: --tag, type: string, help: {en: Only the build that this tag points at, zh: 只列出该标签指向的构建}}
    examples: [abx template builds $TEMPLATE --status error]
    call: {operation: platform.list_builds, with: {templateID: $template, statuses: $status, tags: $tag}, pages: {limit: 0}}
    result: list<TemplateBuild>
    show:
      empty: {en: No builds., zh: 没有构建。}
      table:
        - *build_column
        - {label: {en: Status, zh: 状态}, value: '{{ item.status }}'}
        - {label: {en: Tags, zh: 标签}, value: '{{ item.tags | join(", ") }}'}
        - {label: {en: Size MiB, zh: 大小（MiB）}, value: '{{ item.diskSizeMB }}'}
        - {label: {en: Created, zh: 创建时间}, value: '{{ item.createdAt }}'}

  - <<: *reads
    command: template status
    about: {en: "Show a build's state, and the reason if it failed", zh: 查看构建的状态及失败原因}
    args: [*template, *build]
    examples: [abx template status $TEMPLATE $BUILD]
    call: {operation: platform.get_build_status, with: {templateID: $template, buildID: $build}}
    on: {404: {error: build_not_found}}
    result: BuildState
    show:
      fields:
        - {label: {en: Status, zh: 状态}, value: '{{ result.status }}'}
        - {label: {en: Reason, zh: 原因}, value: '{% if result.reason %}{{ result.reason.message }}{% endif %}'}

  - <<: [*log, *reads]
    command: template logs
    about: {en: "Print the last 100 lines of a build's log", zh: 输出构建日志的最后 100 行}
    args:
      - *template
      - *build
      - {name: --offset, type: integer, min: 0, value_name: N, help: {en: Print the 100 lines after the first N instead, zh: 改为输出前 N 行之后的 100 行}}
      - {name: --level, type: choice, choices: [debug, info, warn, error], help: {en: Only lines of this level or above, zh: 只输出该级别及以上的行}}
    examples: [abx template logs $TEMPLATE $BUILD, abx template logs $TEMPLATE $BUILD --offset 0]
    variants:
      - <<: *log
        when: [offset]
        call: {operation: platform.get_build_status, with: {templateID: $template, buildID: $build, logsOffset: $offset, level: $level}, take: logEntries}
    call: {operation: platform.get_build_logs, with: {templateID: $template, buildID: $build, direction: backward, level: $level}, take: logs | reverse}

  - <<: *reads
    command: template exists
    needs: templates.read
    about: {en: 'Print the id of the template with a name, or fail if there is none', zh: 输出某个名称对应的模板 ID，不存在则失败}
    args: [{<<: *template, value_name: NAME, help: {en: 'Its name, or NAME:TAG', zh: 模板名称，或 NAME:TAG}}]
    examples: [abx template exists base]
    call: {operation: platform.resolve_alias, with: {alias: $template}}
    result: TemplateAlias
    show: '{{ result.templateId }}'

  - command: template defaults
    profile: native
    effect: reads
    needs: templates.read
    about: {en: List the templates that the provider comes with, zh: 列出提供方自带的模板}
    examples: [abx template defaults]
    call: {operation: platform.list_default_templates}
    result: list<object>
    show:
      empty: {en: No templates., zh: 没有模板。}
      table:
        - {label: {en: Name, zh: 名称}, value: '{{ (item.names or []) | join(", ") }}'}
        - {label: ID, value: '{{ item.templateID }}'}
        - {label: {en: CPUs, zh: CPU 核数}, value: '{{ item.cpuCount }}'}
        - {label: {en: Memory MiB, zh: 内存（MiB）}, value: '{{ item.memoryMB }}'}

  - group: template tag
    profile: native
    about: {en: "Give names such as v1 or stable to a template's builds", zh: 为模板的构建取 v1、stable 之类的名称}

  - <<: *reads
    command: template tag add
    effect: changes
    about: {en: Point tags at a build, zh: 让标签指向某次构建}
    details:
      en: A sandbox of NAME:TAG starts from that build, and one of NAME from the build with the tag 'default'.
      zh: 用 NAME:TAG 创建的沙箱从该构建启动；只写 NAME 时使用带“default”标签的构建。
    args:
      - {<<: *template, value_name: TARGET, help: {en: 'NAME, NAME:TAG or NAME:BUILD_ID', zh: NAME、NAME:TAG 或 NAME:BUILD_ID}}
      - *tags
    examples: [abx template tag add web v1 stable, abx template tag add web:v1 default]
    call: {operation: platform.assign_tags, with: {body: {target: $template, tags: $tags}}}
    result: AssignedTags
    show:
      en: Tagged build {{ result.buildId }} as {{ result.tags | join(", ") }}
      zh: 已为构建 {{ result.buildId }} 添加标签 {{ result.tags | join(", ") }}

  - <<: *reads
    command: template tag remove
    effect: destroys
    aliases: [rm]
    about: {en: Remove tags from a template, zh: 移除模板的标签}
    args: [*template, *tags]
    examples: [abx template tag remove web stable]
    call: {operation: platform.remove_tags, with: {body: {name: $template, tags: $tags}}}
    show:
      en: Removed from {{ template }} the tags {{ tags | join(", ") }}
      zh: 已从 {{ template }} 移除标签 {{ tags | join(", ") }}

  - <<: *reads
    command: template tag list
    aliases: [ls]
    about: {en: "List a template's tags", zh: 列出模板的标签}
    args: [*template]
    examples: [abx template tag list web]
    call: {operation: platform.list_tags, with: {templateID: $template}, sort: {by: [tag]}}
    result: list<TemplateTag>
    show:
      empty: {en: No tags., zh: 没有标签。}
      table:
        - {label: {en: Tag, zh: 标签}, value: '{{ item.tag }}'}
        - *build_column
        - {label: {en: Since, zh: 添加时间}, value: '{{ item.createdAt }}'}

  - <<: *reads
    command: template tag history
    about: {en: 'List the latest builds that a tag has pointed at, newest first', zh: 列出标签最近指向过的构建，最新的在前}
    args: [*template, *tag]
    examples: [abx template tag history web default]
    call: {operation: platform.list_tag_assignments, with: {templateID: $template, tag: $tag}, take: data}
    result: list<TagAssignment>
    show:
      empty: {en: No builds., zh: 没有构建。}
      table:
        - *build_column
        - {label: {en: Since, zh: 添加时间}, value: '{{ item.assignedAt }}'}

  - <<: *reads
    command: template tag exists
    about: {en: 'Print whether a template has a tag, and exit with 1 if not', zh: 输出模板是否有某个标签，没有则以 1 退出}
    args: [*template, *tag]
    examples: [abx template tag exists web stable]
    call: {operation: platform.check_tag, with: {templateID: $template, tag: $tag}}
    result: TagCheck
    exit: not result.exists
    show: '{{ result.exists | json }}'

  - <<: *reads
    command: template tag count
    about: {en: Print how many tags a template has, zh: 输出模板的标签数量}
    args: [*template]
    examples: [abx template tag count web]
    call: {operation: platform.count_tags, with: {templateID: $template}}
    result: TagCount
    show: '{{ result.total }}'
