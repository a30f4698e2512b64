# yaml-language-server: $schema=../../generated/schemas/spec/messages.json
# The `docker` provider, and the pointers to it from where `local` cannot run.
errors:
  engine_not_found:
    code: NoContainerEngine
    message:
      en: No container engine was found
      zh: 未找到容器引擎
    suggestion:
      en: >-
        Install and start Docker Desktop, Docker Engine, OrbStack, Colima or Podman. If one is running, set DOCKER_HOST to
        its socket.
      zh: 请安装并启动 Docker Desktop、Docker Engine、OrbStack、Colima 或 Podman。如果已有引擎在运行，请将 DOCKER_HOST 设为它的套接字。
  engine_unreachable:
    code: NoContainerEngine
    message:
      en: 'The container engine at {{ address }} does not answer: {{ cause }}'
      zh: 位于 {{ address }} 的容器引擎没有响应：{{ cause }}
    suggestion:
      en: Start it, and check that 'docker info' works for this user. DOCKER_HOST or 'docker context use' chooses another.
      zh: 请启动它，并确认当前用户能运行“docker info”。可用 DOCKER_HOST 或“docker context use”选择其他引擎。
  engine_context_unusable:
    code: NoContainerEngine
    message:
      en: "Docker's current context cannot be used: {{ cause }}"
      zh: 无法使用 Docker 的当前上下文：{{ cause }}
    suggestion:
      en: Choose another with 'docker context use', or set DOCKER_HOST.
      zh: 请用“docker context use”选择其他上下文，或设置 DOCKER_HOST。
  engine_address_unsupported:
    code: NoContainerEngine
    message:
      en: abx cannot reach the container engine at {{ address }}, since it uses neither TLS nor SSH for engines
      zh: abx 无法访问位于 {{ address }} 的容器引擎，因为它不通过 TLS 或 SSH 连接引擎
    suggestion:
      en: >-
        Set DOCKER_HOST to a unix://, npipe:// or plain tcp:// address. 'ssh -L' can bring a remote engine's socket to this
        machine.
      zh: 请将 DOCKER_HOST 设为 unix://、npipe:// 或明文 tcp:// 地址。可用“ssh -L”把远程引擎的套接字转发到本机。
  engine_refused:
    code: ServiceFailed
    message:
      en: 'The container engine failed: {{ cause }}'
      zh: 容器引擎出错：{{ cause }}
    suggestion:
      en: Check the engine with 'docker info', and the sandbox with 'abx info'. An image needs /bin/sh and the usual tools.
      zh: 请用“docker info”检查引擎，用“abx info”检查沙箱。镜像中需要有 /bin/sh 和常用工具。
  engine_pull_failed:
    code: ImageTransferFailed
    message:
      en: 'Cannot pull {{ image }}. {{ cause }}'
      zh: 无法拉取 {{ image }}。{{ cause }}
    suggestion:
      en: Check the name, and that 'docker pull' can fetch it.
      zh: 请检查名称，并确认“docker pull”能拉取它。
  base_not_built:
    code: CreateFailed
    message:
      en: 'Cannot build the template base. {{ cause }}'
      zh: 无法构建模板 base。{{ cause }}
    suggestion:
      en: >-
        The engine must reach Docker Hub and Debian's packages for this. An image that it has already needs neither: see
        'abx template from-image'.
      zh: 为此引擎必须能访问 Docker Hub 和 Debian 软件源。引擎中已有的镜像则不需要：参见“abx template from-image”。
  container_base_is_built_in:
    code: Unsupported
    message:
      en: Template base is built in
      zh: 模板 base 是内置的
    suggestion:
      en: To free its disk space, or to have it rebuilt, run 'docker rmi {{ image }}'.
      zh: 要释放其空间或让它重新构建，请运行“docker rmi {{ image }}”。
  container_rule_unsupported:
    code: Unsupported
    message:
      en: Provider docker cannot enforce {{ option }}
      zh: 提供方 docker 无法强制执行 {{ option }}
    suggestion:
      en: Its sandboxes have either the whole network or, with --no-network, none. On Linux, --provider local has the other rules.
      zh: 它的沙箱要么拥有完整网络，要么用 --no-network 完全断网。在 Linux 上，--provider local 支持其他规则。
  container_limit_unsupported:
    code: Unsupported
    message:
      en: This container engine cannot enforce {{ option }}
      zh: 此容器引擎无法强制执行 {{ option }}
    suggestion:
      en: It needs control groups for that; see the warnings of 'docker info'. Or leave the option out.
      zh: 这需要控制组；请查看“docker info”的警告。也可以去掉该选项。
  container_runtime_ignored:
    code: Unsupported
    message:
      en: The container engine did not confirm the runtime {{ runtime }}
      zh: 容器引擎未确认使用运行时 {{ runtime }}
    suggestion:
      en: Podman takes its runtime only from containers.conf. Set it there and leave the option out, or use Docker.
      zh: Podman 只从 containers.conf 读取运行时。请在其中设置并去掉该选项，或改用 Docker。
  container_files_not_stored:
    code: Unsupported
    message:
      en: The container engine cannot see this sandbox's files, so it could neither copy nor keep them
      zh: 容器引擎看不到此沙箱的文件，因此无法复制或保留它们
    suggestion:
      en: For gVisor, add --overlay2=none to the runtime's arguments in Docker's daemon.json.
      zh: 如果使用 gVisor，请在 Docker 的 daemon.json 中为该运行时添加参数 --overlay2=none。
  container_user_unknown:
    code: SandboxRequestFailed
    message:
      en: The sandbox has no user {{ user }}
      zh: 沙箱中没有用户 {{ user }}
    suggestion:
      en: Name one of its /etc/passwd, or leave the user out.
      zh: 请指定其 /etc/passwd 中的用户，或不指定用户。
  container_cwd_missing:
    code: SandboxRequestFailed
    message:
      en: The directory {{ path }} does not exist in the sandbox, or its user may not enter it
      zh: 沙箱中不存在目录 {{ path }}，或其用户无权进入
    suggestion:
      en: A relative path starts at the user's home directory.
      zh: 相对路径从用户的主目录算起。
  container_process_detached:
    code: Unsupported
    message:
      en: Provider docker cannot attach to process {{ pid }}, because another abx has started it
      zh: 提供方 docker 无法连接到进程 {{ pid }}，因为它由另一个 abx 启动
    suggestion:
      en: Start it with 'abx job start', which keeps its output.
      zh: 请用“abx job start”启动它，这样会保留其输出。
  local_needs_linux:
    code: Unsupported
    message:
      en: Provider local needs Linux, and this is {{ system }}
      zh: 提供方 local 需要 Linux，而当前系统是 {{ system }}
    suggestion:
      en: "'abx config set provider docker' makes that the default."
      zh: “abx config set provider docker”可将其设为默认。
  agent_exposure_not_accepted:
    code: Unsupported
    message:
      en: 'Provider {{ provider }} cannot confine the agent as usual. {{ risks }}'
      zh: 提供方 {{ provider }} 无法像通常那样限制智能体。{{ risks }}
    suggestion:
      en: Add --yes to accept that, or choose another provider.
      zh: 添加 --yes 表示接受，或选择其他提供方。

messages:
  engine_answers:
    en: '{{ product }} {{ version }} answers at {{ address }}'
    zh: '{{ product }} {{ version }} 正在 {{ address }} 响应'
  use_docker_found:
    en: '{{ engine }}, so --provider docker can run sandboxes here.'
    zh: '{{ engine }}，因此可用 --provider docker 在本机运行沙箱。'
  use_docker_missing:
    en: '--provider docker can run sandboxes here once Docker or Podman is running; no engine answers now.'
    zh: Docker 或 Podman 运行后，可用 --provider docker 在本机运行沙箱；目前没有引擎响应。
  building_base:
    en: Building the template base, which takes a few minutes once...
    zh: 正在构建模板 base，仅首次需要几分钟……
  container_contended:
    en: other commands keep changing the sandbox's deadline
    zh: 其他命令在不断更改沙箱的截止时间
  container_has_other_runtime:
    en: Sandbox {{ sandbox }} was created without the runtime {{ runtime }}, and keeps its own.
    zh: 沙箱 {{ sandbox }} 创建时未使用运行时 {{ runtime }}，将保持其原有运行时。
  mount_needs_local_engine:
    en: the engine at {{ address }} is on another machine, and would mount its own files
    zh: 位于 {{ address }} 的引擎在另一台机器上，挂载的将是那台机器的文件
  mount_holds_engine:
    en: "it includes {{ socket }}, through which the sandbox could control the container engine"
    zh: 其中包含 {{ socket }}，沙箱可借此控制容器引擎
  mount_home_unknown:
    en: the template names its user by a number, so give an absolute path in place of ~
    zh: 该模板用数字指定用户，请用绝对路径代替 ~
  agent_could_read_key:
    en: The agent, and all that it runs, could read your key in {{ variable }}.
    zh: 智能体及其运行的一切都能读取你在 {{ variable }} 中的密钥。
  agent_could_reach_private:
    en: It could reach this machine and your private networks.
    zh: 它能访问本机和你的私有网络。
  agent_accept_exposure:
    en: '{{ risks }} Run it anyway?'
    zh: '{{ risks }}仍要运行吗？'
