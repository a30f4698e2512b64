# yaml-language-server: $schema=../../generated/schemas/spec/commands.json
# `code` and `context`: a sandbox's code interpreter. `template prepare` installs one for local sandboxes.
shared:
  - &context {name: context, type: string, help: {en: Context id, zh: 上下文 ID}}
  - &language {name: --language, short: l, type: string, help: {en: 'python, javascript, typescript, bash or another kernel of the template; by default, python', zh: python、javascript、typescript、bash 或模板中的其他内核；默认为 python}}
  - &interpreter {profile: native, needs: ports.url, costs: true}

types:
  CodeRun:
    about: Code that has ended.
    fields:
      stdout: {type: string}
      stderr: {type: string}
      results: {type: list<json>, about: 'Each has `is_main_result` and forms such as `text`, `png`, `chart` and `data`. With --image-dir, an image also has `path`.'}
      error: {type: 'CodeError?'}
      exitCode: {type: integer, about: '1 after an exception, or the status of `sys.exit` or of a bash cell.'}
      executionCount: {type: 'integer?', about: Counts from 1 in each context.}

  CodeError:
    about: An exception.
    fields:
      name: {type: string}
      value: {type: string}
      traceback: {type: string}

  CodeContext:
    about: A kernel and its variables.
    fields:
      id: {type: string}
      language: {type: string}
      cwd: {type: string}

  PreparedTemplate:
    about: The template that has been installed.
    fields:
      template: {type: string}
      snapshotId: {type: string}

commands:
  - <<: *interpreter
    command: code
    effect: destroys
    passes_status: true
    about: {en: 'Run code in a sandbox, keeping its variables', zh: 在沙箱中运行代码并保留其变量}
    details:
      en: |-
        The sandbox needs a code interpreter, so create it from code-interpreter-v1. The last value is printed, and
        each image is saved and its path printed. An exception gives status 1. Ctrl-C keeps the variables.
      zh: 沙箱中必须有解释器，例如由 code-interpreter-v1 创建的沙箱。会输出最后一个表达式的值，保存每张图片并输出其路径。出现异常时退出状态为 1。按 Ctrl-C 不会丢失变量。
    args:
      - {use: sandbox}
      - {name: code, type: string, required: false, help: {en: 'The code; by default, it is read from stdin', zh: 要运行的代码；未指定时从标准输入读取}}
      - {name: --file, short: f, type: path, conflicts_with: code, value_name: FILE, help: {en: 'Read the code from this file, whose extension gives the language', zh: 从该文件读取代码，并按扩展名确定语言}}
      - *language
      - {name: --context, type: string, conflicts_with: language, value_name: ID, help: {en: "Context to run in; by default, the language's own", zh: 运行所在的上下文；默认为该语言的默认上下文}}
      - {use: env}
      - {use: env-file}
      - {name: --timeout, type: seconds, min: 1, max: 604800, value_name: SECONDS, help: {en: 'Interrupt the code after this long, and exit with 124', zh: 超过此时长后中断代码，并以 124 退出}}
      - {name: --image-dir, type: path, value_name: DIR, help: {en: 'Where to save images; by default, the temporary directory', zh: 图片的保存目录；默认为临时目录}}
    examples:
      - abx code lab 'x = 6 * 7'
      - abx code lab --file plot.py --image-dir figures
      - abx code lab --language js 'await Promise.resolve(42)'
    handler: {function: exec.code.run}
    result: CodeRun

  - group: context
    profile: native
    about: {en: "Manage the kernels of a sandbox's code interpreter", zh: 管理沙箱代码解释器的内核}

  - <<: *interpreter
    command: context list
    effect: changes
    about: {en: List the contexts, zh: 列出上下文}
    details: {en: A paused sandbox is woken., zh: 已暂停的沙箱会被恢复。}
    args: [{use: sandbox}]
    examples: [abx context list lab]
    call: {operation: interpreter.list_contexts}
    result: list<CodeContext>
    show:
      table:
        - {label: {en: ID, zh: ID}, value: '{{ item.id }}'}
        - {label: {en: LANGUAGE, zh: 语言}, value: '{{ item.language }}'}
        - {label: {en: DIRECTORY, zh: 目录}, value: '{{ item.cwd }}'}
      empty: {en: No contexts., zh: 没有上下文。}

  - <<: *interpreter
    command: context create
    effect: changes
    about: {en: 'Make a context with variables of its own, and print its id', zh: 创建拥有独立变量的上下文并输出其 ID}
    args: [{use: sandbox}, *language, {use: cwd}]
    examples: [abx context create lab --language bash --cwd /tmp]
    call: {operation: interpreter.create_context, with: {body: {language: $language, cwd: $cwd}}}
    result: CodeContext
    show: '{{ result.id }}'

  - <<: *interpreter
    command: context restart
    effect: destroys
    about: {en: Clear a context's variables, zh: 清除上下文中的变量}
    args: [{use: sandbox}, *context]
    examples: [abx context restart lab $CONTEXT]
    call: {operation: interpreter.restart_context, with: {context: $context}}
    show: {en: 'Restarted context {{ context }}.', zh: '已重启上下文 {{ context }}。'}

  - <<: *interpreter
    command: context remove
    effect: destroys
    about: {en: End a context and its kernel, zh: 结束上下文及其内核}
    args: [{use: sandbox}, *context]
    examples: [abx context remove lab $CONTEXT]
    call: {operation: interpreter.remove_context, with: {context: $context}}
    show: {en: 'Removed context {{ context }}.', zh: '已删除上下文 {{ context }}。'}

  - command: template prepare
    effect: destroys
    profile: native
    needs: sandbox.snapshot
    about: {en: Install code-interpreter-v1 for local sandboxes, zh: 为本地沙箱安装 code-interpreter-v1}
    details:
      en: |-
        Otherwise the first sandbox of that template waits for this. Your own pip downloads the packages, with
        your settings. Run it again to update the template; sandboxes that exist stay as they are.
      zh: 如果不预先安装，该模板的第一个沙箱需要等待安装完成。软件包由你本机的 pip 按你的配置下载。再次运行即可更新模板；已有的沙箱不受影响。
    args:
      - {name: --with, var: packages, type: string, many: true, value_name: PACKAGE, help: {en: 'Another Python package, such as scipy; repeatable', zh: 额外安装的 Python 包，例如 scipy；可重复}}
    examples: [abx --provider local template prepare --with scikit-learn]
    call: {operation: ops.sandbox.code.template.prepare}
    result: PreparedTemplate
    show:
      en: Installed {{ result.template }}.
      zh: 已安装 {{ result.template }}。
