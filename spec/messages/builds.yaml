# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# Template builds of the local provider, and the gateway's routes for builds and tags.
errors:
  build_not_found:
    code: TemplateNotFound
    message:
      en: Template {{ template }} has no build {{ build }}
      zh: 模板 {{ template }} 没有构建 {{ build }}
    suggestion:
      en: "'abx template builds {{ template }}' shows its builds."
      zh: “abx template builds {{ template }}”会列出仍保留的构建。
  template_not_ready:
    code: TemplateNotFound
    message:
      en: Template {{ template }} has no finished build with the tag {{ tag }}
      zh: 模板 {{ template }} 没有带标签 {{ tag }} 的已完成构建
    suggestion:
      en: "'abx template builds {{ template }}' shows its builds and their tags."
      zh: “abx template builds {{ template }}”会列出它的构建及其标签。
  mcp_gateway_not_served:
    code: Unsupported
    message:
      en: The local provider does not have E2B's template mcp-gateway
      zh: local 提供方没有 E2B 的 mcp-gateway 模板
    suggestion:
      en: Install the MCP server in a template of your own, and run it as the start command.
      zh: 请在自己的模板中安装 MCP 服务器，并将其作为启动命令运行。

messages:
  not_a_template_name:
    en: "'{{ name }}' is not 1 to 128 letters, digits, - and _"
    zh: "“{{ name }}”不是由 1 到 128 个字母、数字、- 和 _ 组成"
  not_a_tag:
    en: "'{{ tag }}' is not 1 to 128 letters, digits, dots, - and _, or it looks like a build's id"
    zh: "“{{ tag }}”不是由 1 到 128 个字母、数字、点、- 和 _ 组成，或者形似构建 ID"
  tag_count_out_of_range:
    en: "give 1 to {{ most }} tags"
    zh: "请提供 1 到 {{ most }} 个标签"
  base_has_no_builds:
    en: "base is built in, and has no builds or tags"
    zh: "base 是内置模板，没有构建和标签"
  no_build_requested:
    en: "ask for a build of the template first"
    zh: "请先为该模板申请一次构建"
  snapshot_too_old:
    en: "the snapshot is of format 1. Start a sandbox from it, and take a new one"
    zh: "该快照为格式 1。请用它启动沙箱，再创建新的快照"
  default_tag_stays:
    en: "the tag 'default' can be moved but not removed"
    zh: "标签“default”只能移动，不能移除"
  not_a_files_hash:
    en: "it is not 64 hexadecimal digits in lower case"
    zh: "它不是 64 位小写十六进制数字"
  upload_link_invalid:
    en: "the link is wrong or has expired; ask for a new one"
    zh: "链接有误或已过期，请重新获取"
  build_not_waiting:
    en: "it has been started before; ask for a new build"
    zh: "该构建已经启动过，请申请新的构建"
  one_build_source:
    en: "give exactly one of them"
    zh: "必须且只能提供其中之一"
  registry_login_unusable:
    en: "give the type 'registry' with a username and a password, or 'gcp' with a service account. For Amazon ECR, use the user AWS and the output of 'aws ecr get-login-password'"
    zh: "请使用带用户名和密码的“registry”类型，或带服务账号的“gcp”类型。对于 Amazon ECR，请使用用户名 AWS 和“aws ecr get-login-password”的输出"
  build_replaced:
    en: "A newer build of the template has cancelled this one"
    zh: "该模板的新构建取消了本次构建"
  build_interrupted:
    en: "The abx process that ran this build has ended. Build again; the finished steps are cached"
    zh: "运行本次构建的 abx 进程已结束。请重新构建，已完成的步骤会使用缓存"
  build_never_started:
    en: "The build was not started within {{ hours }} hours"
    zh: "构建未在 {{ hours }} 小时内启动"
  build_step_failed:
    en: "{{ step }} failed: {{ cause }}"
    zh: "{{ step }} 失败：{{ cause }}"
  build_step_cached:
    en: "{{ step }} (cached)"
    zh: "{{ step }}（已缓存）"
  build_step_unknown:
    en: "the step's type is unknown, or its arguments do not fit it"
    zh: "步骤的类型未知，或其参数与类型不符"
  build_step_cut_short:
    en: "its sandbox has ended. A step may take an hour at most"
    zh: "它的沙箱已结束。每个步骤最多可运行一小时"
  build_files_missing:
    en: "its files have not been uploaded"
    zh: "它的文件尚未上传"
  build_files_empty:
    en: "the uploaded archive has nothing to copy"
    zh: "上传的压缩包中没有可复制的内容"
  build_entry_unusable:
    en: "it is not a file, a directory or a link inside the archive"
    zh: "它不是压缩包内的文件、目录或链接"
  not_a_user_name:
    en: "'{{ name }}' is not a valid name for a user"
    zh: "“{{ name }}”不是有效的用户名"
  build_adding_user:
    en: "Add the default user"
    zh: "添加默认用户"
  build_opening_directories:
    en: "Let the default user write to its home, /code and /usr/local"
    zh: "允许默认用户写入其主目录、/code 和 /usr/local"
  build_trying_start:
    en: "Try the start and ready commands"
    zh: "试运行启动命令和就绪命令"
  build_saving:
    en: "Save the template"
    zh: "保存模板"
  build_ready:
    en: "Template {{ template }} is ready"
    zh: "模板 {{ template }} 已就绪"
  build_log_full:
    en: "The log has reached {{ lines }} lines. Further output of the steps is left out"
    zh: "日志已达到 {{ lines }} 行，之后的步骤输出不再记录"
  base_stands_in:
    en: "The image {{ image }} could not be pulled, so the template base, which has this machine's programs, stands in for it. A build without the cache tries again"
    zh: "无法拉取镜像 {{ image }}，因此改用带有本机程序的 base 模板代替。不使用缓存构建时会重新尝试拉取"
  build_size_lowered:
    en: "{{ field }} is {{ asked }}, but a local sandbox may have only {{ granted }}, and gets that. The settings local_cpus and local_memory_mb set the limits"
    zh: "{{ field }} 为 {{ asked }}，但本地沙箱最多只能使用 {{ granted }}，已按此值设置。上限由 local_cpus 和 local_memory_mb 配置项决定"
  build_maximum_unused:
    en: "maxCpuCount and maxMemoryMB have no effect: only this machine's limits bound a local sandbox"
    zh: "maxCpuCount 和 maxMemoryMB 不起作用：本地沙箱只受本机上限的约束"
  build_disk_low:
    en: "The disk that local sandboxes share has {{ free }} MiB free, and {{ asked }} MiB were asked for"
    zh: "本地沙箱共用的磁盘剩余 {{ free }} MiB，少于要求的 {{ asked }} MiB"
  build_waits_for_port:
    en: "Each new sandbox runs the start command, and waits up to {{ seconds }} s for it to open a port or to end. A ready command replaces that wait"
    zh: "每个新沙箱都会运行启动命令，并最多等待 {{ seconds }} 秒，直到它打开端口或结束。指定就绪命令可取代这段等待"
  stage_building_without_engine:
    en: "Building {{ template }} in local sandboxes, since neither Docker nor Podman answers"
    zh: "Docker 和 Podman 均无响应，正在本地沙箱中构建 {{ template }}"
  needs_an_engine:
    en: "abx can build a Dockerfile by itself, but not this one. {{ problem }}."
    zh: "abx 可以自行构建 Dockerfile，但无法构建这一个。{{ problem }}。"
