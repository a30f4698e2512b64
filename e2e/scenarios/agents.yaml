# `abx agent` with real agents. peers/agent_servers.py is their model and their registry, in a network of its own.
defaults: {on: [local-root], needs: [peers, git, npm, ip, openssl]}
shared:
  - &repository
    run: |
      git init -q app; mkdir packages package
      printf 'exports.add = (a, b) => a - b;\n\n\n// By nobody\n' > app/sum.js
      echo 'require("assert").equal(require("./sum").add(2, 3), 5);' > app/test.js
      echo '{"name": "runner", "version": "1.0.0", "bin": {"runner": "runner"}}' > package/package.json
      printf '#!/bin/sh\nnode "$1" && echo "tests passed as $(id -un)"\n' > package/runner
      tar -czf packages/runner-1.0.0.tgz package; ln -s $ABX_E2E_PEERS/agents/*.tgz packages
      echo 'sed -i s/nobody/me/ app/sum.js' > meanwhile
      cat > script <<'END'
      sudo npm install --global --no-audit --registry http://registry.test runner
      perl -pi -e 's/a - b/a + b/' sum.js
      runner test.js
      env; sudo grep -rahos 'sk-scripted-model-ke[y]' /proc/[0-9]*/environ /proc/[0-9]*/cmdline /etc /home /root /run /tmp; echo searched $?
      END
      echo 'exec python3 $E2E/peers/agent_servers.py "$@"' > served
  - &model_saw
    run: tail -1 model.log
    stdout: {has: [tests passed as user, abx-placeholder], like: 'searched \d', lacks: [sk-scripted-model-key]}
  - &summary {has: ['M sum.js', 'Apply:    abx apply ', 'Discard:  abx kill ']}
  - &both_edits {run: 'abx -q apply $S > /dev/null; cat app/sum.js', stdout: "exports.add = (a, b) => a + b;\n\n\n// By me\n"}
  - &its_sandbox {run: abx -q list | cut -f1, creates: S, stdout: {like: '^\w+\n$'}}
scenarios:
  - id: qwen-code-fixes-a-repository
    env: {OPENAI_API_KEY: sk-scripted-model-key, OPENAI_BASE_URL: 'https://model.test/v1'}
    steps:
      - *repository
      - {run: sh served abx agent qwen --repo app -- -p 'Fix the sum', stdout: {has: [All done]}, stderr: *summary}
      - *its_sandbox
      - *model_saw
      - *both_edits
  - id: gemini-cli-fixes-a-repository
    env: {GEMINI_API_KEY: sk-scripted-model-key, GOOGLE_GEMINI_BASE_URL: 'https://model.test', GEMINI_MODEL: gemini-2.5-flash}
    steps:
      - *repository
      - {run: sh served abx agent gemini --repo app -- -p 'Fix the sum', stdout: {has: [All done]}, stderr: *summary}
      - *its_sandbox
      - *model_saw
      - *both_edits

  # A shell script in a package of Claude Code's name stands in for an agent, since it starts at once.
  - id: an-agent-is-installed-once-and-resumed
    on: [local-user]
    env: {ANTHROPIC_API_KEY: sk-scripted-model-key, ANTHROPIC_BASE_URL: 'https://model.test'}
    steps:
      - *repository
      - run: |
          echo '{"name": "@anthropic-ai/claude-code", "version": "1.0.0", "bin": {"claude": "runner"},
            "scripts": {"postinstall": "{ env; ls -A /home/user; } > seen"}}' > package/package.json
          printf '#!/bin/sh\nshift; eval "$*"\n' > package/runner
          tar -czf packages/anthropic-ai-claude-code-1.0.0.tgz package
      - {run: sh served abx agent codex --repo app, status: 1, stderr: {has: [Set OPENAI_API_KEY, abx agent codex --sign-in]}}
      - {run: OPENAI_API_KEY=x sh served abx agent codex --repo app, status: 1, stderr: {has: [Cannot install Codex, '404']}}
      - {run: ANTHROPIC_BASE_URL=http://model.test sh served abx agent claude --repo app, status: 2, stderr: {has: [must be an https URL]}}
      - run: sh served abx agent claude --repo app -- 'echo one > new; cat $(npm root -g)/@anthropic-ai/claude-code/seen; exit 3'
        status: 3
        stdout: {has: [PATH=], lacks: [ANTHROPIC_API_KEY, "\napp\n"]}
        stderr: {has: [Installing Claude Code, A new, 'Resume:   abx agent claude --repo app']}
      - *its_sandbox
      - {run: abx sandbox pause $S; abx status, stdout: {like: 'claude-app-\w{4} +paused'}}
      - run: cd app; unset ANTHROPIC_API_KEY; abx agent claude -- 'tty; cat new; echo $ANTHROPIC_API_KEY'
        terminal: []
        stdout: {has: [/dev/pts/, one, abx-placeholder, 'Review:   abx diff claude-app-']}
      - run: sh served abx --json agent claude --repo app --name other --sign-in -e A=b -- 'ls; echo "$A[$ANTHROPIC_API_KEY]"'
        stdout: {has: ['"sum.js\ntest.js\nb[]\n"']}
        stderr: {has: [No changes], lacks: [Installing]}
      - {run: abx up other, creates: OTHER}
      - run: sh served abx -q agent claude --repo app --name net -- "curl -s -o /dev/null -o /dev/null -w '%{http_code} ' http://registry.test/runner http://intranet.test/runner"
        stdout: '200 403 '
      - {run: abx up net, creates: NET}
      - {run: cat registry.log, stdout: "anthropic-ai-claude-code-1.0.0.tgz\n"}

  - id: the-options-reach-the-sandbox
    on: [local-root, alibaba]
    needs: [git]
    allowlisted: true
    steps:
      - {run: 'git init -q app; echo A=file > vars; abx up maker', creates: MAKER}
      - run: |
          printf '#!/bin/sh\nshift; eval "$*"\n' | abx exec --user root maker 'cat > /usr/local/bin/qwen; chmod +x /usr/local/bin/qwen'
          abx sandbox snapshot create maker | cut -d ' ' -f 3
        save: READY
      - run: abx agent qwen --repo app --name one --sign-in -t $READY --env-file vars -- 'echo $A | tee made'
        stdout: "file\n"
        stderr: {has: [A made]}
      - {run: abx up one, creates: ONE}
      - {run: abx info one, stdout: {has: [10.0.0.0/8, '"onTimeout": "pause"']}}
      - {run: abx -q agent qwen --repo app --name one --sign-in -- cat made && abx -q apply one && cat app/made, stdout: "file\nA made\nfile\n"}
      - {run: abx agent qwen --repo app --name one --sign-in --no-network true, status: 2, stderr: {has: [network rules]}}
      - {run: abx -q agent qwen --repo app --name two --sign-in -t $READY --allow-host a.test true; abx up two, creates: TWO}
      - {run: abx info two, stdout: {has: [a.test, 0.0.0.0/0]}}
      - run: |
          set -e; export TOKEN=made-up
          flags='--repo app --name three --sign-in --host-port 9 --secret TOKEN@a.test --mount vars:/vars --memory 300M --cpus 1 --disk 99M --nested'
          if [ "$ABX_PROVIDER" = local ]; then
            abx -q agent qwen -t $READY $flags -- 'cat /vars; unshare -r true' | grep -q A=file
            abx info three | grep -c 'abxHostPorts\|a.test\|MiB: 300\|vCPUs: 1' | grep -qx 5
            abx kill three > /dev/null
          else
            ! abx agent qwen -t $READY $flags true 2> said && grep -q E8004 said &&
              ! DASHSCOPE_API_KEY=made-up abx agent qwen --repo app 2> said && grep -q 'abx agent qwen --sign-in' said
          fi

  - id: the-list-of-agents
    on: [offline]
    needs: []
    steps:
      - {run: abx agent --list, stdout: {like: '(?s)claude +Claude Code .*codex +Codex +OPENAI_API_KEY\ngemini .*qwen +Qwen Code'}}
      - {run: abx --json agent --list, stdout: {has: [dashscope.aliyuncs.com, ANTHROPIC_BASE_URL]}}
      - {run: abx agent other, status: 2, stderr: {has: ['claude, codex, gemini, qwen']}}
