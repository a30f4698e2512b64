# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Errors and messages about template projects: manifests, Dockerfiles, scaffolds and the catalogue.
errors:
  file_in_the_way:
    code: General
    message:
      en: '{{ path }} already exists, so nothing was written'
      zh: '{{ path }} 已存在，未写入任何文件'
    suggestion:
      en: Choose another directory, or add --force to replace it.
      zh: 请换一个目录，或加上 --force 覆盖。
  project_exists:
    code: General
    message:
      en: '{{ path }} already exists'
      zh: '{{ path }} 已存在'
    suggestion:
      en: Choose another --name or --path.
      zh: 请换一个 --name 或 --path。
  old_file_in_the_way:
    code: General
    message:
      en: '{{ path }} already exists, so nothing was changed'
      zh: '{{ path }} 已存在，未做任何更改'
    suggestion:
      en: Move it away, and try again.
      zh: 请将其移走后重试。
  invalid_template_name:
    code: Usage
    message:
      en: "'{{ name }}' cannot be a template's name"
      zh: “{{ name }}”不能作为模板名称
    suggestion:
      en: Give a name of 1 to 128 letters, digits, - or _, with --name or --alias.
      zh: 请通过 --name 或 --alias 指定由 1 至 128 个字母、数字、- 或 _ 组成的名称。
  invalid_reference:
    code: Usage
    message:
      en: "'{{ reference }}' is not a reference to a template"
      zh: “{{ reference }}”不是有效的模板引用
    suggestion:
      en: Write owner/repo[//subdir][@ref], a name in the index, or a path that starts with ./
      zh: 请写成 owner/repo[//subdir][@ref]、索引中的名称或以 ./ 开头的路径
  built_in_has_no_source:
    code: Usage
    message:
      en: Template {{ name }} is built in, and has no source to copy
      zh: '{{ name }} 是内置模板，没有可复制的源码'
    suggestion:
      en: Use a built-in starter project instead; see 'abx template scaffold --list'.
      zh: 请改用内置样例，见“abx template scaffold --list”。
  looks_like_a_description:
    code: Usage
    message:
      en: "'{{ text }}' reads like a description, not like a directory"
      zh: “{{ text }}”看起来像一段描述，而不是目录
    suggestion:
      en: For a directory of that name, put ./ before it. A description goes with --prompt alone.
      zh: 如果这是目录名，请在前面加上 ./。描述只能单独通过 --prompt 给出。
  directory_in_use:
    code: Usage
    message:
      en: '{{ path }} is not an empty directory'
      zh: '{{ path }} 不是空目录'
    suggestion:
      en: Give --dir a new or empty directory.
      zh: 请为 --dir 指定一个不存在或为空的目录。
  dockerfile_missing:
    code: Usage
    message:
      en: '{{ path }} does not exist'
      zh: '{{ path }} 不存在'
    suggestion:
      en: Name one with --dockerfile, or write one with 'abx template scaffold'.
      zh: 请用 --dockerfile 指定，或用“abx template scaffold”生成。
  not_in_index:
    code: TemplateNotFound
    message:
      en: Template {{ name }} wasn't found in the index
      zh: 索引中找不到模板 {{ name }}
    suggestion:
      en: Look for it with 'abx template search', or give owner/repo.
      zh: 请用“abx template search”查找，或直接给出 owner/repo。
  source_not_found:
    code: TemplateNotFound
    message:
      en: "{{ source }} wasn't found"
      zh: 找不到 {{ source }}
    suggestion:
      en: Check each part of it. A private repository needs 'abx config set github_token'.
      zh: 请检查其中的每一部分。私有仓库需要先运行“abx config set github_token”。
  manifest_missing:
    code: ManifestMalformed
    message:
      en: '{{ source }} has no template.yaml'
      zh: '{{ source }} 中没有 template.yaml'
    suggestion:
      en: >-
        Name the template's own directory, as in owner/repo//subdir. To make a template of a project, use 'abx template
        scaffold --adopt'.
      zh: 请指定模板所在的目录，例如 owner/repo//subdir。要把现有项目变成模板，请使用“abx template scaffold --adopt”。
  manifest_malformed:
    code: ManifestMalformed
    message:
      en: 'Cannot use {{ path }}: {{ cause }}'
      zh: 无法使用 {{ path }}：{{ cause }}
    suggestion:
      en: Correct the file, or install the template again.
      zh: 请修正该文件，或重新安装模板。
  download_failed:
    code: ServiceFailed
    message:
      en: 'Cannot download from {{ source }}: {{ cause }}'
      zh: 无法从 {{ source }} 下载：{{ cause }}
    suggestion:
      en: Check the network and HTTPS_PROXY, or name a mirror with --index-url or --registry-url.
      zh: 请检查网络和 HTTPS_PROXY，或用 --index-url、--registry-url 指定镜像站。
  dockerfile_unusable:
    code: ImageBuildFailed
    message:
      en: '{{ place }}: {{ problem }}'
      zh: '{{ place }}：{{ problem }}'
    suggestion:
      en: Change that line, or build with Docker or Podman through 'abx deploy'.
      zh: 请修改该行，或通过“abx deploy”用 Docker 或 Podman 构建。

messages:
  ask_name:
    en: 'Name of the template [{{ default }}]: '
    zh: 模板名称 [{{ default }}]：
  case_python:
    en: Python with a named command
    zh: 带命名命令的 Python 环境
  case_node:
    en: Node.js with named commands
    zh: 带命名命令的 Node.js 环境
  case_minimal:
    en: Just an image and a manifest
    zh: 只有镜像和清单
  resolved_by_index:
    en: "Resolved '{{ name }}' via the template index: {{ reference }}"
    zh: 已通过模板索引解析“{{ name }}”：{{ reference }}
  index_is_stale:
    en: Using the index as it was at {{ time }}. {{ cause }}
    zh: 正在使用 {{ time }} 缓存的索引。{{ cause }}
  source_is_stale:
    en: Using an earlier download of {{ source }}. {{ cause }}
    zh: 正在使用之前下载的 {{ source }}。{{ cause }}
  left_project:
    en: The project is in {{ path }}.
    zh: 项目位于 {{ path }}。
  or_download_only:
    en: To fetch the source alone, add --download-only.
    zh: 如果只需获取源码，请加上 --download-only。
  no_old_settings:
    en: '{{ path }} does not exist, so the defaults apply.'
    zh: '{{ path }} 不存在，将使用默认值。'
  not_a_table:
    en: '{{ name }} is not a table'
    zh: '{{ name }} 不是一个表'
  later_schema:
    en: schema_version {{ version }} needs a later abx; upgrade it
    zh: schema_version {{ version }} 需要更新版本的 abx，请升级
  not_on_github:
    en: the repo of {{ name }} is not on GitHub
    zh: '{{ name }} 的 repo 不在 GitHub 上'
  entry_escapes:
    en: the archive's entry '{{ path }}' would be written outside its directory
    zh: 归档中的“{{ path }}”位于其目录之外
  not_a_pair:
    en: each entry must be KEY=VALUE
    zh: 每一项都必须是 KEY=VALUE
  not_a_url:
    en: write http(s)://host[:port][/path], with no user, password or query
    zh: 请写成 http(s)://host[:port][/path]，不要包含用户名、密码或查询参数
  untranslatable:
    en: "{{ what }} cannot be expressed in E2B's build steps"
    zh: '{{ what }} 无法转换为 E2B 的构建步骤'
  second_stage:
    en: a second FROM
    zh: 第二个 FROM
  unknown_variable:
    en: the value of {{ name }} is not known here
    zh: 此处无法确定 {{ name }} 的值
  source_outside:
    en: "'{{ source }}' lies outside the project"
    zh: “{{ source }}”位于项目之外
  bad_pattern:
    en: "'{{ pattern }}' is not a valid pattern"
    zh: “{{ pattern }}”不是有效的匹配模式
  unknown_instruction:
    en: "'{{ word }}' is not an instruction; if this line continues the one before, end that one with a backslash"
    zh: “{{ word }}”不是有效的指令；如果此行是上一行的延续，请在上一行末尾加上反斜杠
  not_a_dockerfile:
    en: it is not valid in a Dockerfile, which starts with FROM and has one instruction on each line ({{ detail }})
    zh: 不符合 Dockerfile 语法：文件应以 FROM 开头，每行一条指令（{{ detail }}）

  # What is wrong in template.yaml, or has no effect there.
  not_a_size:
    en: '{{ key }} must be a number of MB with no unit, such as 8192'
    zh: '{{ key }} 必须是不带单位的 MB 数，例如 8192'
  not_a_cpu_count:
    en: '{{ key }} must be a number of cores, such as 2 or 0.5'
    zh: '{{ key }} 必须是核数，例如 2 或 0.5'
  not_a_generation:
    en: '{{ key }} must be 1 or 2'
    zh: '{{ key }} 必须是 1 或 2'
  manifest_value_not_text:
    en: '{{ key }} must be text; put it in quotes'
    zh: '{{ key }} 必须是文本，请加上引号'
  manifest_keys_unused:
    en: abx does not use {{ keys }}. The Dockerfile alone defines the image.
    zh: abx 不会使用 {{ keys }}。镜像内容仅由 Dockerfile 决定。
  manifest_key_overridden:
    en: '{{ key }} has no effect, because {{ winner }} is set too.'
    zh: 同时设置了 {{ winner }}，因此 {{ key }} 不起作用。
  manifest_expression_unused:
    en: '{{ key }} has no effect, because abx cannot work out its expression. Write the value itself.'
    zh: abx 无法求出 {{ key }} 中表达式的值，因此它不起作用。请直接写出实际的值。
  manifest_dockerfile_outside:
    en: '{{ key }} has no effect, because it lies outside the project. Use --dockerfile.'
    zh: '{{ key }} 位于项目之外，因此不起作用。请改用 --dockerfile。'
  manifest_context_unused:
    en: "{{ key }} has no effect. The build context is always the project's directory."
    zh: '{{ key }} 不起作用，构建上下文始终是项目目录。'
  manifest_other_templates:
    en: only the template under {{ key }} is used, and the others have no effect.
    zh: 只会使用 {{ key }} 下的模板，其他模板不起作用。
  manifest_file_unread:
    en: '{{ path }} is not read. Rename it to template.yaml.'
    zh: 不会读取 {{ path }}，请将其重命名为 template.yaml。
  manifest_file_overridden:
    en: '{{ path }} is not read, because {{ winner }} comes first.'
    zh: 优先读取了 {{ winner }}，因此不会读取 {{ path }}。
  manifest_sizes_unused:
    en: The sizes and the generation in template.yaml have no effect on local sandboxes. The settings local_memory_mb and local_cpus limit those.
    zh: template.yaml 中的规格和沙箱版本（generation）对本地沙箱不起作用。本地沙箱的资源由 local_memory_mb 和 local_cpus 配置项限制。
