# The manual is true: peers/manual.py runs each page's commands, in the closed network of peers/manual_servers.py.
shared:
  - &runner
    run: |
      cat > pages <<'END'
      cd "$E2E/.."; pages=$(realpath "$@"); cd "$OLDPWD"
      exec python3 $E2E/peers/manual_servers.py python3 $E2E/peers/manual.py $ABX_E2E_MANUAL_FLAGS $pages
      END
defaults:
  on: [local-root]
  needs: [peers, git, ip, openssl, curl, /usr/bin/pip]
  inherit: [ABX_E2E_MANUAL_FLAGS]
  env: {PYTHONDONTWRITEBYTECODE: '1'}
scenarios:
  - id: run-tests
    steps: [*runner, {run: sh pages docs/guides/run-tests.md}, {run: sh pages docs/zh/guides/run-tests.md}]
  - id: dev-sandbox
    steps: [*runner, {run: sh pages docs/guides/dev-sandbox.md}, {run: sh pages docs/zh/guides/dev-sandbox.md}]
  - id: e2b-programs
    steps: [*runner, {run: sh pages docs/guides/e2b-programs.md}, {run: sh pages docs/zh/guides/e2b-programs.md}]
  - id: data-analysis
    steps: [*runner, {run: sh pages docs/guides/data-analysis.md}, {run: sh pages docs/zh/guides/data-analysis.md}]
  - id: named-commands
    steps: [*runner, {run: sh pages docs/guides/named-commands.md}, {run: sh pages docs/zh/guides/named-commands.md}]
  - id: troubleshooting-and-examples
    steps: [*runner, {run: sh pages docs/troubleshooting.md docs/examples.md}, {run: sh pages docs/zh/troubleshooting.md}]

  # These pages share a home, so that the agent is installed once.
  - id: readme-and-coding-agent
    needs: [peers, git, ip, openssl, npm, /usr/bin/pip]
    steps:
      - *runner
      - run: sh pages docs/guides/coding-agent.md
      - run: sh pages docs/zh/guides/coding-agent.md README.zh.md
      - run: |
          if [ -n "$ABX_E2E_MANUAL_FLAGS" ]; then sh pages README.md; picture=$E2E/../docs/agent.svg; fi
          python3 $E2E/peers/manual_servers.py python3 $E2E/peers/manual_recording.py $E2E/../README.md ${picture:-agent.svg}
          text() { sed -n 's/^<text[^>]*>//p' $1; }
          diff <(text ${picture:-agent.svg}) <(text $E2E/../docs/agent.svg)

  - id: a-page-that-is-wrong-fails
    on: [local-user]
    needs: []
    steps:
      - run: |
          page() { printf '```console\n%b\n```\n' "$1" > page.md; python3 $E2E/peers/manual.py page.md 2>/dev/null; echo $?; }
          page '$ seq 4\n1\n...\n4\n$ false\n$ echo $?\n1'
          page '$ echo 1 copied\n2 copied'
          page '$ seq 4\n1\n...\n3'
          page '$ echo a; false\na'
          page '$ echo a\na\n$ exit\n$ true'
          page '$ true'
        stdout: "0\n1\n1\n1\n1\n1\n"

  - id: skill
    on: [local-user]
    needs: [git, /usr/bin/python3]
    steps:
      - {run: abx skill, stdout: {like: '^---\nname: abx\ndescription: ', has: ['- `abx job list|logs|start|stop|wait`: ']}}
      - {run: abx --json skill, json: <string>}
      - run: |
          for lang in en zh; do
            abx --lang $lang skill | sed -n 's/^- `abx \([a-z]*\)[^`]*`: .*/\1/p' | sort | diff - <(abx -h | sed -n '/^Usage/,/^Global/s/^  \([a-z]\+\) .*/\1/p' | sort)
          done
      - run: git init -q app; cd app; echo a > file; abx skill | sed -n '/^```sh/,/^```$/{/```/d;p}' > ../recipes; bash -e ../recipes > ../log 2>&1; cat notes.txt report.txt
        stdout: "done\nfile\nreport.txt\n"

  - id: help-is-grouped-by-job
    on: [offline]
    needs: []
    steps:
      - {run: abx --help, stdout: {like: '\nRun commands:\n  once +Run a .*\n  exec .*\[alias: ex\]\n(?s:.*)\n\nSet up abx:\n  config '}}
      - {run: abx job --help, stdout: {like: '<COMMAND>\n\nCommands:\n  list +List .*\n(  .*\n)+\nGlobal options:'}}

  - id: config-list-shows-every-setting
    on: [offline]
    needs: []
    steps:
      - run: diff <(abx -q config list --all | cut -f1 | sort) <(sed -n 's/^\([a-z0-9_]*\):$/\1/p' $E2E/../spec/config.yaml | sort)
      - {run: abx config list, stdout: {lacks: [local_cpus]}}

  # Options, commands, paths and product names are in Latin letters too, so this looks for English words.
  - id: chinese-has-no-english
    on: [local-user]
    needs: []
    env: {ABX_LANG: zh}
    steps:
      - run: |
          exec 2>&1; mkdir t ~/.abx; echo 'regoin = 1' > ~/.abx/config.toml; touch closed; chmod 0 closed
          abx doctor; abx once --env-file absent true; abx once --env-file t true; abx once --env-file closed true
          E2B_API_KEY=x E2B_API_URL=http://127.0.0.1:1 ABX_MAX_RETRIES=0 abx --provider e2b-api list
          for text in 'resources: {cpu: x}' 'capabilities: {a: b}' '- a\nb: c' 'name: [a'; do printf -- "$text" > t/template.yaml; abx template install ./t --download-only; done
          echo '[a' > ~/.abx/config.toml; abx config get region; rm -r ~/.abx/config.toml
        stdout:
          has: [正常 命名空间, 警告：, 没有权限（系统错误 13）, 连接被拒绝]
          lacks: [WARNING, 'ok ', 'warn ', settings, os error, ' is ', ' not ', ' at line', expected, invalid, refused]
