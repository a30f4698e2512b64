# yaml-language-server: $schema=../generated/schemas/spec/messages.json
# Sentences that are neither errors nor a command's result. Each becomes a function in
# `abx::say` that takes its {{ placeholders }}.

# Help and the reference pages
heading_usage: {en: Usage, zh: 用法}
heading_commands: {en: Commands, zh: 命令}
heading_shortcuts: {en: Shortcut, zh: 快捷方式}
heading_aliases: {en: Aliases, zh: 别名}
heading_arguments: {en: Arguments, zh: 参数}
heading_options: {en: Options, zh: 选项}
heading_global_options: {en: Global options, zh: 全局选项}
heading_examples: {en: Examples, zh: 示例}
heading_providers: {en: Providers, zh: 提供方}
heading_feature: {en: Provider feature, zh: 所需的提供方功能}
heading_json: {en: JSON result, zh: JSON 结果}
heading_exit_status: {en: Exit status, zh: 退出状态}
heading_errors: {en: Error codes, zh: 错误码}
heading_settings: {en: Settings, zh: 配置项}
heading_name: {en: Name, zh: 名称}
heading_meaning: {en: Meaning, zh: 说明}
heading_variables: {en: Variables, zh: 环境变量}
heading_default: {en: Default, zh: 默认值}
help_default: {en: '[default: {{ value }}]', zh: '[默认：{{ value }}]'}
help_choices: {en: '[values: {{ choices }}]', zh: '[可选值：{{ choices }}]'}
help_aliases: {en: '[alias: {{ aliases }}]', zh: '[别名：{{ aliases }}]'}
heading_description: {en: Description, zh: 说明}
heading_effect: {en: Effect, zh: 影响}
heading_see_also: {en: See also, zh: 另请参阅}
about_errors: {en: Every error code and its exit status, zh: 所有错误码及其退出状态}
about_settings: {en: 'Every setting, with its variables and its default', zh: 所有配置项及其环境变量和默认值}
effect_reads: {en: It only reads., zh: 只读。}
effect_changes: {en: It makes or changes something., zh: 会创建或修改内容。}
effect_destroys: {en: It may delete or replace something., zh: 可能删除或覆盖内容。}
effect_costs: {en: A cloud may charge for it., zh: 云服务可能因此计费。}
exits_passed_on: {en: 'The status of what it ran, if that ended. Otherwise:', zh: 所运行的命令结束时，沿用该命令的退出状态。其他情况：}
exits_standard:
  en: 0 on success and 1 on an error, as in the E2B CLI. Under --json an error has the status below.
  zh: 与 E2B CLI 一致，成功为 0，出错为 1。使用 --json 时，错误的退出状态见下表。
exits_by_code: {en: '0 on success, otherwise the status of the error.', zh: 成功为 0，出错时的退出状态见下表。}

# Diagnostics
label_error: {en: 'error: ', zh: 错误：}
label_suggestion: {en: 'Suggestion: ', zh: 建议：}
confirm_choices: {en: '[y/N]', zh: '[y/N]'}
former_name: {en: "'{{ name }}' is deprecated; use 'abx {{ command }}'.", zh: '“{{ name }}”已弃用，请使用“abx {{ command }}”。'}
option_ignored: {en: '{{ name }} is deprecated and has no effect.', zh: '{{ name }} 已弃用，不再起作用。'}
surplus_ignored: {en: 'Ignoring {{ count }} surplus argument(s).', zh: '已忽略 {{ count }} 个多余的参数。'}
list_cut_short: {en: 'The list stops at {{ count }} entries, and there are more. Use --limit to change.', zh: '列表只包含前 {{ count }} 项，后面还有更多。可用 --limit 调整。'}
settings_ignored: {en: 'Ignoring {{ path }}: {{ cause }}', zh: '已忽略 {{ path }}：{{ cause }}'}
stray_setting: {en: "'{{ name }}' in config.toml is no setting, and has no effect.", zh: 'config.toml 中的“{{ name }}”不是有效的配置项，不起作用。'}
option_after_id: {en: "'{{ word }}' is taken as the command. Options of abx go before the sandbox id.", zh: '“{{ word }}”被当作命令执行。abx 的选项必须写在沙箱 ID 之前。'}
project_chose_this_machine: {en: './.env chooses a provider that runs on this machine. Give --provider to choose for yourself.', zh: ./.env 选择了在本机运行的提供方。可用 --provider 自行指定。}
script_complained: {en: 'The result may be incomplete: {{ complaint }}', zh: '结果可能不完整：{{ complaint }}'}
retrying: {en: '{{ cause }}; trying again in {{ seconds }} s', zh: '{{ cause }}；{{ seconds }} 秒后重试'}
not_sent_again: {en: 'The request may have been carried out, so it was not sent again; check before you repeat it.', zh: 该请求可能已被执行，因此没有重发；重复操作前请先确认。}
session_options_unused: {en: '--user and --cwd apply to a terminal, so --detach leaves them unused.', zh: --user 和 --cwd 只作用于终端，与 --detach 一起使用时无效。}
stream_reattaching:
  en: 'Lost the output of pid {{ pid }} ({{ cause }}). Reattaching; some output may be missing.'
  zh: 'pid {{ pid }} 的输出流已中断（{{ cause }}）。正在重新连接，部分输出可能丢失。'
stdin_unsupported:
  en: |-
    e2b: Warning: Piped stdin is not supported by this sandbox version.
    e2b: Rebuild your template to pick up the latest sandbox version.
    e2b: Ignoring piped stdin.
  zh: |-
    e2b: 警告：此沙箱版本不支持通过管道传入标准输入。
    e2b: 请重新构建模板以获得最新的沙箱版本。
    e2b: 已忽略管道输入。
waiting_for_stdin: {en: 'Waiting for standard input to end. Add < /dev/null if the command needs none.', zh: 正在等待标准输入结束。如果命令不需要输入，请加上 < /dev/null。}
signal_not_delivered: {en: 'Could not stop the command: {{ cause }}', zh: '无法停止该命令：{{ cause }}'}
renewal_failed: {en: 'Could not extend the life of sandbox {{ sandbox }}: {{ cause }}', zh: '无法延长沙箱 {{ sandbox }} 的存活时间：{{ cause }}'}
removal_failed:
  en: 'Could not remove sandbox {{ sandbox }}, which will end at its timeout: {{ cause }}'
  zh: '无法删除沙箱 {{ sandbox }}，它将在超时后自行结束：{{ cause }}'
keys_lost: {en: 'Some keystrokes were not delivered: {{ cause }}', zh: '部分按键未能送达：{{ cause }}'}
terminal_killed: {en: Terminal session was killed by user, zh: 终端会话已被用户终止}
serving: {en: 'Serving provider {{ provider }} at {{ url }}. Press Ctrl-C to stop.', zh: '正在 {{ url }} 上提供 {{ provider }} 的服务。按 Ctrl-C 停止。'}
serving_in_clear: {en: 'This address is open to other machines, and the traffic is not encrypted.', zh: 其他机器也能访问该地址，且流量未加密。}
capabilities_assumed: {en: "No manifest of template {{ template }} is installed, so these are the default capabilities.", zh: '未安装模板 {{ template }} 的清单，因此显示的是默认能力。'}
input_not_echoed: {en: 'This terminal cannot show asterisks, so what you type stays hidden.', zh: 该终端无法显示星号，输入的内容不会显示。}
ask_value: {en: 'Value for {{ key }} (Enter cancels): ', zh: '{{ key }} 的值（直接按回车取消）：'}
wizard_intro: {en: 'Press Enter to keep the value in brackets or to skip, and Ctrl-C to leave without saving.', zh: 按回车保留方括号中的值或跳过；按 Ctrl-C 退出且不保存。}
wizard_step: {en: '{{ step }}/{{ steps }} {{ question }}{{ current }}: ', zh: '{{ step }}/{{ steps }} {{ question }}{{ current }}：'}
wizard_api_key: {en: 'Sandbox API key (sandbox_api_key / ABX_SANDBOX_API_KEY, input masked)', zh: 沙箱 API 密钥（sandbox_api_key / ABX_SANDBOX_API_KEY，以星号显示）}
wizard_region: {en: Region, zh: 地域}
wizard_namespace: {en: ACR namespace (needed by abx template install / build / deploy), zh: ACR 命名空间（abx template install / build / deploy 需要）}
wizard_key_id: {en: Alibaba Cloud AccessKey ID (template deploy / ACR push), zh: 阿里云 AccessKey ID（用于部署模板和推送 ACR）}
wizard_key_secret: {en: Alibaba Cloud AccessKey Secret (input masked), zh: 阿里云 AccessKey Secret（以星号显示）}
wizard_llm_key: {en: 'LLM API key (DashScope/ModelStudio, input masked)', zh: 大模型 API 密钥（DashScope / 百炼，以星号显示）}
still_overridden: {en: '{{ name }} in {{ place }} still overrides {{ key }}.', zh: '{{ place }} 中的 {{ name }} 仍会覆盖 {{ key }}。'}
group_other: {en: Other, zh: 其他}
ask_name: {en: 'Name of the template [{{ default }}]: ', zh: '模板名称 [{{ default }}]：'}
ask_choice: {en: '{{ option }}  {{ menu }}: ', zh: '{{ option }}  {{ menu }}：'}
case_python: {en: Python with a named command, zh: 带具名命令的 Python 环境}
case_node: {en: Node.js with named commands, zh: 带具名命令的 Node.js 环境}
case_minimal: {en: Just an image and a manifest, zh: 只有镜像和清单}
resolved_by_index: {en: "Resolved '{{ name }}' via the template index: {{ reference }}", zh: '已通过模板索引解析“{{ name }}”：{{ reference }}'}
index_is_stale: {en: 'Using the index as it was at {{ time }}. {{ cause }}', zh: '正在使用 {{ time }} 缓存的索引。{{ cause }}'}
source_is_stale: {en: 'Using an earlier download of {{ source }}. {{ cause }}', zh: '正在使用之前下载的 {{ source }}。{{ cause }}'}
uploading: {en: Uploading, zh: 正在上传}
downloading: {en: 'Downloading {{ path }}', zh: '正在下载 {{ path }}'}
special_file_skipped: {en: 'Leaving out {{ path }}, which is no file, directory or link.', zh: '已跳过 {{ path }}：它不是文件、目录或链接。'}
stage: {en: '[{{ number }}/{{ count }}] {{ title }}', zh: '[{{ number }}/{{ count }}] {{ title }}'}
stage_checking: {en: Checking the engine and the credentials, zh: 正在检查容器引擎和凭据}
stage_building: {en: 'Building {{ image }}', zh: '正在构建 {{ image }}'}
stage_pushing: {en: 'Pushing {{ image }}', zh: '正在推送 {{ image }}'}
stage_pulling: {en: 'Pulling {{ image }}', zh: '正在拉取 {{ image }}'}
stage_storing: {en: Unpacking its layers, zh: 正在解压镜像层}
stage_registering: {en: 'Creating template {{ name }}', zh: '正在创建模板 {{ name }}'}
stage_waiting: {en: 'Waiting for template {{ template }}', zh: '正在等待模板 {{ template }} 就绪'}
stage_generating: {en: Qwen Code is writing the template, zh: Qwen Code 正在编写模板}
confirm_deploy:
  en: 'Push {{ image }} and create template {{ name }} in {{ region }}? Alibaba Cloud may charge for both.'
  zh: '推送 {{ image }} 并在 {{ region }} 创建模板 {{ name }}？两者都可能产生阿里云费用。'
left_nothing: {en: Nothing was created in the cloud., zh: 云上没有创建任何资源。}
left_layers: {en: 'Some layers may be in ACR, but there is no new template.', zh: 部分镜像层可能已在 ACR 中，但没有创建模板。}
left_image: {en: "{{ image }} is in ACR; 'abx template from-image' can register it without another build.", zh: '{{ image }} 已在 ACR 中；可用“abx template from-image”直接注册，无需重新构建。'}
left_template: {en: '{{ image }} is in ACR, and template {{ template }} exists.', zh: '{{ image }} 已在 ACR 中，模板 {{ template }} 也已存在。'}
left_project: {en: 'The project is in {{ path }}.', zh: '项目位于 {{ path }}。'}
left_draft: {en: 'Nothing of yours was changed; the draft is in {{ path }}.', zh: '您的文件没有任何改动；草稿位于 {{ path }}。'}
or_download_only: {en: 'To fetch the source alone, add --download-only.', zh: 如果只需获取源码，请加上 --download-only。}
replacing_template: {en: 'Template {{ name }} exists, so it is given the new image.', zh: '模板 {{ name }} 已存在，将改用新的镜像。'}
rebuild_unseen: {en: 'The service took the new image but showed no new build. If sandboxes have the old one, use a new --tag.', zh: 服务已接受新镜像，但没有显示新的构建。如果沙箱仍是旧内容，请换一个 --tag。}
start_left_out: {en: "template.yaml's start and ready commands are left out, since they need generation 2.", zh: template.yaml 中的启动命令和就绪命令需要第二代沙箱，已忽略。}
other_region: {en: '{{ registry }} is not in {{ region }}, and a sandbox must be in the region of its image.', zh: '{{ registry }} 不在 {{ region }}，而沙箱必须与镜像位于同一地域。'}
confirm_delete: {en: 'Delete {{ templates }}?', zh: '删除 {{ templates }}？'}
confirm_publish: {en: 'Open {{ templates }} to everyone?', zh: '向所有人公开 {{ templates }}？'}
confirm_unpublish: {en: 'Keep {{ templates }} to your project?', zh: '取消公开 {{ templates }}？'}
ask_numbers: {en: 'Numbers, with spaces between (Enter for none): ', zh: 请输入编号，以空格分隔（直接按回车表示不选）：}
template_deleted: {en: 'Template {{ templates }} deleted.', zh: '已删除模板 {{ templates }}。'}
template_changed: {en: 'Template {{ templates }} changed.', zh: '已修改模板 {{ templates }}。'}
ask_directory: {en: 'Directory for the template project [{{ default }}]: ', zh: '模板项目的目录 [{{ default }}]：'}
ask_stop_at_project: {en: 'Only write the template to ./{{ name }}, and create no sandbox?', zh: '只将模板写入 ./{{ name }}，不创建沙箱？'}
confirm_sending: {en: 'Show {{ count }} file(s) of {{ path }} to {{ model }} at {{ host }}? {{ left }} are left out; --dry-run lists them all.', zh: '将 {{ path }} 中的 {{ count }} 个文件发送给 {{ host }} 的 {{ model }}？另有 {{ left }} 项不会发送；--dry-run 会列出全部内容。'}
confirm_writing: {en: 'Write {{ files }} into {{ path }}?', zh: '将 {{ files }} 写入 {{ path }}？'}
confirm_building: {en: 'Build the Dockerfile in {{ path }}, which runs what the model wrote?', zh: '构建 {{ path }} 中的 Dockerfile？这会执行模型编写的内容。'}
backed_up: {en: 'The old {{ name }} is now {{ backup }}.', zh: '原有的 {{ name }} 已保存为 {{ backup }}。'}
no_old_settings: {en: '{{ path }} does not exist, so the defaults apply.', zh: '{{ path }} 不存在，将使用默认值。'}
project_chose_plugin: {en: './.env chooses the plugin {{ provider }}. Give --provider to choose for yourself.', zh: './.env 选择了插件 {{ provider }}。如需自行选择，请指定 --provider。'}
plugin_installed: {en: 'Installed {{ provider }} {{ version }}. Use it with --provider {{ provider }}.', zh: '已安装 {{ provider }} {{ version }}。可通过 --provider {{ provider }} 使用。'}
plugin_removed: {en: 'Removed {{ provider }}.', zh: '已卸载 {{ provider }}。'}
confirm_install: {en: 'Install {{ provider }}?', zh: '安装 {{ provider }}？'}
confirm_uninstall: {en: 'Remove {{ provider }}? Its data and settings are kept.', zh: '卸载 {{ provider }}？其数据和配置会保留。'}
confirm_purge: {en: 'Remove {{ provider }}, with its data and settings?', zh: '卸载 {{ provider }} 并删除其数据和配置？'}
consent_labels: {en: 'Provider|Source|Digest|Runs|Features|Security|Config|Inherit|Trust|Changes', zh: '提供方|来源|摘要|运行方式|功能|安全声明|配置项|继承|信任级别|变化'}
marked_secret: {en: '{{ key }} (secret)', zh: '{{ key }}（密钥）'}
inherit_warning: {en: '{{ keys }} (your own values, credentials too, go to this plugin)', zh: '{{ keys }}（您的这些配置，包括凭据，都会交给该插件）'}
plugin_has_your_rights: {en: 'A plugin runs with all your rights. What it says under Security is not enforced.', zh: '插件以您的全部权限运行。其安全声明不会被强制执行。'}
settings_complete: {en: 'nothing is missing', zh: '配置完整'}
no_settings: {en: 'This provider has no settings.', zh: '该提供方没有配置项。'}
nothing_changed: {en: 'Nothing was changed.', zh: '未做任何更改。'}
link_not_carried: {en: 'Leaving out {{ path }}, since this provider cannot make links.', zh: '已跳过 {{ path }}：该提供方无法创建链接。'}
modes_not_carried: {en: 'This provider cannot keep a file executable; run chmod in the sandbox.', zh: '该提供方无法保留可执行权限；请在沙箱中运行 chmod。'}
not_declared: {en: '{{ feature }} is not declared', zh: '未声明 {{ feature }}'}
needs_python: {en: 'the template has no python3 to listen with', zh: '模板中没有可用于监听端口的 python3'}
case_differs: {en: '{{ what }}: got {{ found }}, expected {{ wanted }}', zh: '{{ what }}：实际为 {{ found }}，应为 {{ wanted }}'}
mcp_serving: {en: 'MCP server on {{ place }}, with provider {{ provider }} and template {{ template }}. Stop it with Ctrl-C or ''abx mcp stop''.', zh: 'MCP 服务运行于 {{ place }}，提供方为 {{ provider }}，模板为 {{ template }}。按 Ctrl-C 或运行“abx mcp stop”可停止。'}
mcp_detached: {en: 'MCP server {{ pid }} runs in the background, and logs to {{ path }}. Stop it with ''abx mcp stop''.', zh: 'MCP 服务 {{ pid }} 已在后台运行，日志位于 {{ path }}。运行“abx mcp stop”可停止。'}
mcp_has_no_token: {en: 'No token is set, so any program on this machine can use your sandboxes. Set ABX_MCP_AUTH_TOKEN.', zh: '未设置令牌，本机的任何程序都能使用您的沙箱。请设置 ABX_MCP_AUTH_TOKEN。'}
mcp_instructions: {en: 'These tools work in sandboxes, which are Linux machines apart from the user''s. Leave sandbox_id out to use your default one. If a result says that you have none, call create_sandbox and pass its id. Heed each notice.', zh: '这些工具在沙箱中运行；沙箱是独立于用户电脑的 Linux 环境。省略 sandbox_id 即使用默认沙箱。如果结果提示没有默认沙箱，请调用 create_sandbox 并传入其 ID。请留意每条 notice。'}
default_replaced: {en: 'Your default sandbox {{ sandbox }} had ended, so this is a new one. Its files, processes, variables and template were not kept.', zh: '默认沙箱 {{ sandbox }} 已结束，当前使用的是新沙箱。原有的文件、进程、环境变量和模板均未保留。'}
sandbox_was_throwaway: {en: 'This ran in a sandbox of its own, which is gone. To keep state, call create_sandbox and pass its sandbox_id.', zh: '本次调用使用了一次性沙箱，现已删除。要保留状态，请调用 create_sandbox 并传入其 sandbox_id。'}
nothing_is_listed: {en: 'This protocol version has no sessions over HTTP, so none can be listed. Keep the ids from create_sandbox.', zh: '该协议版本在 HTTP 上没有会话，因此无法列出沙箱。请自行保存 create_sandbox 返回的 ID。'}
nothing_to_kill: {en: 'There is no default sandbox. Give a sandbox_id.', zh: '没有默认沙箱。请提供 sandbox_id。'}
url_is_local: {en: 'It works on the machine of the MCP server, for as long as you are connected.', zh: '该地址只在 MCP 服务所在的机器上有效，断开连接后失效。'}
output_may_be_missing: {en: 'The connection was cut for a while, so some output may be missing.', zh: '连接曾经中断，部分输出可能丢失。'}
bytes_left_out: {en: 'bytes left out: {{ count }}', zh: '已省略的字节数：{{ count }}'}
session_ended: {en: 'The session has ended. Initialize a new one.', zh: '会话已结束。请重新初始化。'}
session_not_named: {en: 'The header Mcp-Session-Id is missing.', zh: '缺少 Mcp-Session-Id 请求头。'}
post_or_delete: {en: 'Use POST or DELETE. This server sends no notifications.', zh: '请使用 POST 或 DELETE。本服务不发送通知。'}
too_many_clients: {en: 'The server has as many sessions as --max-clients allows. Try again later.', zh: '会话数已达到 --max-clients 的上限。请稍后重试。'}
body_refused: {en: 'A body may have {{ size }} MiB, and take {{ seconds }} s.', zh: '请求体最大为 {{ size }} MiB，且须在 {{ seconds }} 秒内传完。'}
token_wrong: {en: 'The Bearer token is missing or wrong.', zh: 'Bearer 令牌缺失或错误。'}
header_not_allowed: {en: 'This {{ header }} is not allowed. The server can list it in {{ variable }}.', zh: '不允许该 {{ header }}。可在服务端的 {{ variable }} 中添加。'}
not_a_request: {en: 'This is not one JSON-RPC 2.0 request.', zh: '这不是单个 JSON-RPC 2.0 请求。'}
ide_needs_stored_key: {en: 'The IDE will use the API key that ''abx config init'' stores, and none from this shell or directory.', zh: 'IDE 将使用“abx config init”保存的 API 密钥，而不是当前 shell 或目录中的密钥。'}
function_lacks_key: {en: 'No API key is set, so the function will have none. Add --api-key.', zh: '未设置 API 密钥，函数将没有密钥可用。请加上 --api-key。'}
function_may_lack_namespaces: {en: 'This provider needs Linux namespaces, which Function Compute may not allow.', zh: '该提供方需要 Linux 命名空间，函数计算可能不允许使用。'}
stdin_left_unread: {en: 'The command got no input, since this provider cannot carry any. Add < /dev/null if it needs none.', zh: '该提供方无法传递标准输入，命令没有收到任何输入。如果不需要输入，请加上 < /dev/null。'}
runtime_options_unused: {en: 'Local sandboxes take no size, generation or network from their template, so those options have no effect.', zh: '本地沙箱不从模板获取规格、代际或网络设置，相应的选项不起作用。'}
upload_summary: {en: 'Uploading {{ files }} files from {{ path }}, leaving out {{ ignored }} that are ignored', zh: '正在上传 {{ path }} 中的 {{ files }} 个文件，另有 {{ ignored }} 个被忽略'}
sandbox_kept: {en: 'Kept sandbox {{ sandbox }}. It ends after {{ seconds }} s without use.', zh: '已保留沙箱 {{ sandbox }}，闲置 {{ seconds }} 秒后会自动结束。'}
stopped_after: {en: 'The command was stopped after {{ seconds }} s.', zh: '命令已在 {{ seconds }} 秒后被终止。'}
variable_not_set: {en: '{{ name }} is not set here, so it is not passed on.', zh: '本机未设置 {{ name }}，因此不会传入。'}
env_line_skipped: {en: '{{ path }}: line {{ line }} is not NAME=VALUE, and is passed over.', zh: '{{ path }}：第 {{ line }} 行不是 NAME=VALUE，已跳过。'}
up_options_unused: {en: 'Sandbox {{ name }} exists, and keeps its own template, variables and metadata.', zh: '沙箱 {{ name }} 已存在，其模板、环境变量和元数据保持不变。'}
job_ends_with_sandbox: {en: 'The sandbox ends in {{ seconds }} s, and the job with it. --keep-alive gives it longer.', zh: '沙箱将在 {{ seconds }} 秒后结束，任务也会随之结束。可用 --keep-alive 延长。'}
trying_again: {en: '{{ cause }}. Trying again.', zh: '{{ cause }}。正在重试。'}
watch_by_polling: {en: 'Changes cannot be watched ({{ cause }}), so they are looked for twice a second.', zh: '无法监听文件变化（{{ cause }}），改为每秒检查两次。'}
name_not_synced: {en: 'Left out {{ path }}: its name is not UTF-8.', zh: '已跳过 {{ path }}：文件名不是 UTF-8。'}
url_needs_headers: {en: 'A request to it needs the headers {{ names }}, which ''abx serve'' adds for you.', zh: '访问该 URL 需要请求头 {{ names }}，“abx serve”会自动添加。'}
not_a_web_url: {en: 'the URL is not an http:// or https:// one', zh: '该 URL 不是 http:// 或 https:// 地址'}
choose_local_port: {en: 'Choose another local port, as in 0:{{ port }} for any free one.', zh: '请换一个本机端口，例如 0:{{ port }} 表示任选空闲端口。'}
egress_denied: {en: 'the sandbox''s network rules do not allow it', zh: '沙箱的网络规则不允许访问'}
egress_guarded: {en: 'it is an address of the host or of its link, and no rule names it', zh: '这是宿主机或其链路上的地址，且没有规则明确允许'}
egress_proxy_unusable: {en: 'the host''s proxy must be an http:// one', zh: '宿主机的代理必须是 http:// 代理'}
egress_proxy_said: {en: 'the host''s proxy answered {{ status }}', zh: '宿主机的代理返回了 {{ status }}'}
egress_misused: {en: 'This is a proxy. It takes CONNECT, and requests with a whole http:// URL.', zh: '这是一个代理，只接受 CONNECT 和带完整 http:// URL 的请求。'}
download_starts_at_cwd: {en: 'The command did not leave it there. A relative path starts where the command ran.', zh: '命令没有在该位置留下文件。相对路径以命令的工作目录为起点。'}
ignore_file_kept: {en: 'Kept your {{ path }}, which protects files here. ''abx download'' fetches the sandbox''s.', zh: '已保留本机的 {{ path }}，因为它保护着这里的文件。如需沙箱中的版本，请用“abx download”。'}
isolation_summary: {en: 'namespaces, no new privileges, {{ seccomp }}; {{ users }}', zh: '命名空间、禁止提权、{{ seccomp }}；{{ users }}'}
users_separate: {en: 'root and user have ids of their own', zh: 'root 和 user 各有独立的 ID'}
users_shared: {en: 'root and user both have your id', zh: 'root 和 user 都使用您的 ID'}
limits_summary: {en: '{{ mb }} MiB ({{ memory }}), {{ most }} processes ({{ processes }}), CPU ({{ cpu }}), no limit on disk', zh: '{{ mb }} MiB（{{ memory }}）、{{ most }} 个进程（{{ processes }}）、CPU（{{ cpu }}），磁盘不限'}
for_each_process: {en: 'rlimit: for each process, not in all', zh: 'rlimit：针对单个进程，而非总量'}
settings_readable: {en: 'all are valid', zh: '全部有效'}
endpoint_answers: {en: 'it answers', zh: '可以访问'}
delegate_cgroups: {en: 'For limits on a whole local sandbox, run abx through ''systemd-run --user --scope -p Delegate=yes'' or, with cgroups of version 1, as root.', zh: '要限制整个本地沙箱的资源，请通过“systemd-run --user --scope -p Delegate=yes”运行 abx；使用 cgroup v1 时，请以 root 运行。'}
examine_plugin: {en: '''abx provider doctor {{ id }}'' shows each step.', zh: '“abx provider doctor {{ id }}”会显示每一步的结果。'}

# Parts of errors
name_not_text: {en: 'its name is not UTF-8; give the full destination path', zh: 文件名不是 UTF-8；请给出完整的目标路径}
malformed_listing: {en: the listing is malformed, zh: 列表格式有误}
header_too_large: {en: an archive header is larger than 1 MiB, zh: 归档头部超过 1 MiB}
tree_too_large: {en: 'a tree may have at most {{ entries }} entries and {{ depth }} levels', zh: '目录树最多包含 {{ entries }} 项、{{ depth }} 层'}
later_format: {en: '{{ path }} was written by a later abx; upgrade to use it', zh: '{{ path }} 由更新版本的 abx 写入，请升级后再使用'}
damaged_record: {en: '{{ path }} is damaged; mend it to keep the paused sandbox, or delete it to have the sandbox cleared away', zh: '{{ path }} 已损坏；修复该文件可保留这个已暂停的沙箱，删除该文件则沙箱会被清除'}
name_reserved: {en: it is already the name of a template or a snapshot, zh: 该名称已被模板或快照使用}
lock_held: {en: another abx has been changing it for 10 s, zh: 另一个 abx 已占用该文件 10 秒}
not_a_table: {en: '{{ name }} is not a table', zh: '{{ name }} 不是一个表'}
not_a_directory: {en: it is not a directory, zh: 不是目录}
not_in_braces: {en: it does not begin with a brace, zh: 不是以花括号开头}
later_schema: {en: 'schema_version {{ version }} needs a later abx; upgrade it', zh: 'schema_version {{ version }} 需要更新版本的 abx，请升级'}
not_on_github: {en: 'the repo of {{ name }} is not on GitHub', zh: '{{ name }} 的 repo 不在 GitHub 上'}
entry_escapes: {en: "the archive's entry '{{ path }}' would lie outside its directory", zh: '归档中的“{{ path }}”位于其目录之外'}
file_shrank: {en: it shrank while it was being read, zh: 读取期间文件变小了}
cannot_reread: {en: 'the upload broke off, and a pipe cannot be read twice', zh: 上传中断，而管道无法重复读取}
kinds_differ: {en: 'one side is a directory and the other is not', zh: 一方是目录而另一方不是}
place_environment: {en: the environment, zh: 环境变量}
place_option: {en: the command line, zh: 命令行}
place_default: {en: the defaults, zh: 默认值}
place_line: {en: '{{ path }}, line {{ line }}', zh: '{{ path }} 第 {{ line }} 行'}
exit_status: {en: 'exit status {{ status }}', zh: '退出状态 {{ status }}'}
no_reason: {en: no reason given, zh: 未说明原因}
no_start_event: {en: the stream does not begin with a start event, zh: 数据流不是以 start 事件开始的}
unexpected_json: {en: 'it is not the expected JSON (line {{ line }}, column {{ column }})', zh: '不是预期的 JSON（第 {{ line }} 行第 {{ column }} 列）'}
pages_repeat: {en: its pages never end, zh: 分页无法结束}
larger_than: {en: 'it is larger than {{ limit }}', zh: '大小超过 {{ limit }}'}
not_a_file: {en: it is not a regular file, zh: 不是普通文件}
not_text: {en: it is not UTF-8 text, zh: 不是 UTF-8 文本}
not_saved_as_text: {en: it is not UTF-8 text; save the file as UTF-8, zh: 不是 UTF-8 文本，请将文件另存为 UTF-8}
not_an_assignment: {en: 'write {{ name }}=value', zh: '请写成 {{ name }}=value'}
not_empty: {en: it is empty, zh: 不能为空}
unclosed_quote: {en: its quote is not closed, zh: 引号没有闭合}
not_one_of: {en: "'{{ value }}' is not one of {{ choices }}", zh: '“{{ value }}”不是以下之一：{{ choices }}'}
unsupported_format: {en: 'Unsupported output format: {{ value }}; use pretty or json', zh: '不支持的输出格式：{{ value }}；请使用 pretty 或 json'}
not_a_number: {en: "Invalid numeric value '{{ value }}'", zh: '“{{ value }}”不是有效的数字'}
not_an_integer: {en: "Invalid integer value '{{ value }}'", zh: '“{{ value }}”不是有效的整数'}
not_a_boolean: {en: "Invalid boolean value '{{ value }}'; use true or false", zh: '“{{ value }}”不是有效的布尔值，请使用 true 或 false'}
below_minimum: {en: 'it must be at least {{ min }}', zh: '不能小于 {{ min }}'}
above_maximum: {en: 'it must be at most {{ max }}', zh: '不能大于 {{ max }}'}
not_a_time: {en: "'{{ value }}' is not a time like 2026-01-02T03:04:05Z", zh: '“{{ value }}”不是形如 2026-01-02T03:04:05Z 的时间'}
not_a_pair: {en: 'each entry must be KEY=VALUE', zh: 每一项都必须是 KEY=VALUE}
not_a_filter: {en: 'write key=value pairs joined by commas, each key once and no side empty', zh: 请写成以逗号分隔的 key=value，键不能重复，等号两侧不能为空}
not_a_sandbox_id: {en: "'{{ value }}' is not a sandbox id, which has 1 to 128 letters, digits, - or _", zh: '“{{ value }}”不是沙箱 ID（应为 1 至 128 个字母、数字、- 或 _）'}
not_a_template: {en: "'{{ value }}' cannot name a template", zh: '“{{ value }}”不能作为模板名称'}
not_a_url: {en: 'write http(s)://host[:port][/path], with no user, password or query', zh: '请写成 http(s)://host[:port][/path]，不要包含用户名、密码或查询参数'}
not_a_host: {en: "'{{ value }}' is not a host name; leave out https:// and any path", zh: '“{{ value }}”不是主机名；请去掉 https:// 和路径'}
not_a_region: {en: "'{{ value }}' is not a region like cn-hangzhou", zh: '“{{ value }}”不是形如 cn-hangzhou 的地域'}
not_header_text: {en: it has characters that an HTTP header cannot carry, zh: 含有 HTTP 请求头无法携带的字符}
not_even: {en: it must be an even number, zh: 必须是偶数}
not_an_image: {en: "'{{ value }}' is not an image like registry/namespace/name:tag", zh: '“{{ value }}”不是形如 registry/namespace/name:tag 的镜像'}
same_as_source: {en: it is the image itself, zh: 不能与源镜像相同}
half_a_login: {en: a user and a password go together, zh: 用户名和密码必须同时提供}
no_answer_in: {en: 'no answer in {{ seconds }} s', zh: '{{ seconds }} 秒内没有响应'}
untranslatable: {en: "{{ what }} cannot be expressed in E2B's build steps", zh: '{{ what }} 无法转换为 E2B 的构建步骤'}
second_stage: {en: a second FROM, zh: 第二个 FROM}
unknown_variable: {en: 'the value of {{ name }} is not known here', zh: '此处无法确定 {{ name }} 的值'}
source_outside: {en: "'{{ source }}' lies outside the project", zh: '“{{ source }}”位于项目之外'}
source_absent: {en: "'{{ source }}' matches no file, or only ignored ones", zh: '“{{ source }}”没有匹配的文件，或匹配的文件都已被忽略'}
bad_pattern: {en: "'{{ pattern }}' is not a valid pattern", zh: '“{{ pattern }}”不是有效的匹配模式'}
file_not_written: {en: 'there is no {{ name }}', zh: '缺少 {{ name }}'}
must_have: {en: '{{ name }} lacks {{ what }}', zh: '{{ name }} 中缺少 {{ what }}'}
must_not_have: {en: '{{ name }} must not have {{ what }}', zh: '{{ name }} 中不能有 {{ what }}'}
too_broad: {en: "it is the root, your home or abx's own directory; name the project itself", zh: 这是根目录、主目录或 abx 自己的目录；请指定项目本身}
is_a_link: {en: '{{ name }} is not a regular file', zh: '{{ name }} 不是普通文件'}
too_much_to_send: {en: 'it has more than {{ files }} files or {{ size }} MiB; list some in .dockerignore', zh: '文件超过 {{ files }} 个或 {{ size }} MiB；请在 .dockerignore 中排除一部分'}
secret_not_ignored: {en: '{{ name }} would go into the image; add it to .dockerignore', zh: '{{ name }} 会被打入镜像；请将其加入 .dockerignore'}
needs_force: {en: '{{ name }} exists; add --force to replace it', zh: '{{ name }} 已存在；加上 --force 才会覆盖'}
changed_meanwhile: {en: it was changed while the model worked, zh: 模型工作期间该文件被修改过}
digest_differs: {en: "a layer's content is not what its digest says", zh: 镜像层的内容与其摘要不符}
too_many_layers: {en: 'it has more than {{ limit }} layers', zh: '镜像层超过 {{ limit }} 个'}
other_platform: {en: 'it is built for {{ platform }}', zh: '它是为 {{ platform }} 构建的'}
start_failed: {en: 'its start or ready command failed: {{ cause }}', zh: '启动命令或就绪命令失败：{{ cause }}'}
never_ready: {en: 'its ready command did not succeed in {{ seconds }} s: {{ cause }}', zh: '就绪命令在 {{ seconds }} 秒内未能成功：{{ cause }}'}
no_overlay: {en: 'the file system of ~/.abx cannot hold an overlay, as ext4, XFS and Btrfs can: {{ cause }}', zh: '~/.abx 所在的文件系统不支持 overlay（ext4、XFS 和 Btrfs 支持）：{{ cause }}'}
id_changed: {en: 'it should be {{ old }}, but its id is {{ new }}', zh: '其 ID 是 {{ new }}，而不是 {{ old }}'}
breaks_rule: {en: '{{ key }} is missing or not allowed', zh: '{{ key }} 缺失或不被允许'}
other_protocol: {en: 'it speaks ''{{ protocol }}''', zh: '它使用的协议是“{{ protocol }}”'}
needs_version: {en: 'it needs abx ''{{ wanted }}'', and this is {{ version }}', zh: '它需要 abx“{{ wanted }}”，而当前版本为 {{ version }}'}
plugin_too_large: {en: 'a plugin may have {{ files }} files of {{ each }} MiB each and {{ all }} MiB in all; {{ path }} is beyond that', zh: '插件最多可有 {{ files }} 个文件，每个 {{ each }} MiB，总计 {{ all }} MiB；{{ path }} 超出了限制'}
path_refused: {en: 'the path ''{{ path }}'' is reserved, or would not mean the same on every system', zh: '路径“{{ path }}”是保留名称，或在不同系统上含义不同'}
no_such_directory: {en: '{{ path }} is no directory', zh: '{{ path }} 不是目录'}
given_twice: {en: 'the source and {{ option }} disagree', zh: '来源与 {{ option }} 不一致'}
ref_needs_git: {en: '--ref needs a git source', zh: '--ref 只能用于 git 来源'}
bad_ref_or_subdir: {en: 'the ref is no branch, tag or commit, or the directory has . or .. in it', zh: 'ref 不是分支、标签或提交，或目录中含有 . 或 ..'}
not_a_git_url: {en: 'it is no git URL', zh: '它不是 git 地址'}
credentials_in_url: {en: 'it has credentials in it', zh: '其中含有凭据'}
secret_in_argv: {en: 'it is a secret, which other programs could see there; use ''abx provider config'' or its variable', zh: '它是密钥，写在命令行中会被其他程序看到；请使用“abx provider config”或对应的环境变量'}
answer_malformed: {en: '{{ method }} is malformed: {{ problem }}', zh: '{{ method }} 格式有误：{{ problem }}'}
wrong_type: {en: 'a value has the wrong type', zh: '某个值的类型不对'}
closed_its_output: {en: 'it closed its output', zh: '它关闭了标准输出'}
line_too_long: {en: 'a line is longer than 8 MiB', zh: '有一行超过 8 MiB'}
line_not_json: {en: 'a line is no JSON object: {{ start }}', zh: '有一行不是 JSON 对象：{{ start }}'}
other_sandbox: {en: 'it answered about another sandbox', zh: '它返回的是另一个沙箱'}
already_there: {en: '{{ path }} already exists', zh: '{{ path }} 已存在'}
terminal_options: {en: 'a user, a directory or variables for a terminal', zh: '为终端指定用户、目录或环境变量'}
no_such_argument: {en: 'the tool has no such argument', zh: '该工具没有这个参数'}
is_missing: {en: 'it is missing', zh: '缺少该参数'}
not_one_object: {en: '{{ name }} is not an object, or is there twice', zh: '{{ name }} 不是对象，或出现了两次'}
not_linux_x86: {en: 'it is not a program for Linux on x86-64', zh: '它不是 Linux x86-64 程序'}
not_abx: {en: 'it is not abx', zh: '它不是 abx'}
other_libc: {en: 'it needs a C library other than glibc', zh: '它依赖 glibc 以外的 C 库'}
glibc_too_new: {en: 'it needs glibc {{ version }}, and Debian 10 has 2.28', zh: '它需要 glibc {{ version }}，而 Debian 10 只有 2.28'}
not_a_function_name: {en: 'write 1 to 64 letters, digits, _ or -, and start with a letter or _', zh: '请使用 1 至 64 个字母、数字、_ 或 -，并以字母或 _ 开头'}
not_a_multiple: {en: 'it must be a multiple of {{ step }}', zh: '必须是 {{ step }} 的倍数'}
not_kept_by_deployer: {en: 'it has a quote, a backslash, $ or #, which Serverless Devs would change', zh: '含有引号、反斜杠、$ 或 #，Serverless Devs 会改写这些字符'}
remote_entry: {en: 'its entry for abx has a url; remove that entry first', zh: '其中 abx 的条目含有 url，请先删除该条目'}
not_a_network_rule: {en: 'give a host name, *.domain, an address or a CIDR range, with no scheme or port', zh: '请给出域名、*.域名、IP 地址或 CIDR 网段，不带协议和端口'}
only_addresses_denied: {en: 'denyOut takes only addresses and CIDR ranges', zh: 'denyOut 只接受 IP 地址和 CIDR 网段'}
not_a_variable: {en: 'write KEY=VALUE, or the name of a variable that is set here', zh: '请写成 KEY=VALUE，或给出本机已设置的变量名'}
env_quote_open: {en: 'the quote on line {{ line }} is not closed', zh: '第 {{ line }} 行的引号没有闭合'}
not_a_sandbox_name: {en: 'use up to 63 letters, digits, - and _, in words too short to be taken for an id', zh: '请使用不超过 63 个字母、数字、- 和 _，且不要形似 ID'}
not_ports: {en: 'write a port, or two with a colon between them', zh: '请写一个端口，或用冒号分隔的两个端口'}
nested_too_deep: {en: 'its brackets are nested more than {{ most }} deep', zh: '括号嵌套超过 {{ most }} 层'}
