# The provider tiers T0, T1, T3, T4 and T5, and the `provider` commands. plugins.yaml has T2.
shared:
  - &source
    run: |
      cp -r $E2E/../examples/plugin src; cat >> src/abx-provider.toml <<'END'
      [config.fields.token]
      secret = true
      [config.fields.mode]
      type = "enum"
      choices = ["quick", "slow"]
      [config.fields.base_url]
      type = "url"
      END
  - &install {run: abx provider install ./src -y, stdout: {has: [Installed folder 1.0.0]}}
  - &published
    run: |
      cat > ~/github <<'END'
      #!/bin/bash
      exec python3 $E2E/peers/git_server.py ~/git -- "$@"
      END
      cat > ~/commit <<'END'
      #!/bin/bash
      cd ~/git/acme/catalog.git; git add -A; git -c user.name=test -c user.email=test@example.test commit -qm change; git rev-parse HEAD
      END
      chmod +x ~/github ~/commit; git init -q -b main ~/git/acme/catalog.git; mv src ~/git/acme/catalog.git/folder
      ln -s ~/git/acme/catalog.git/folder src; ~/commit
    save: FIRST
  - &nothing_installed {run: ls ~/.abx/providers 2>/dev/null; true, stdout: ''}
defaults: {on: [offline], needs: [python3, git]}
scenarios:
  - id: t0-the-example-passes-its-own-tests
    steps: [{run: cd $E2E/../examples/plugin; python3 -B -m unittest, stderr: {has: [Ran 6 tests, OK]}}]

  - id: t1-install-describe-uninstall
    steps:
      - *source
      - {run: abx --help; abx -q provider list, stdout: {like: '(?s)  provider .*alicloud-express\nalicloud-sandbox\ne2b-api\nlocal\ndocker\n$'}}
      - {run: abx provider install ./src, status: 2, stderr: {has: ['Runs: python3 ./provider.py', E8012]}}
      - {run: abx provider install ./src, terminal: [{see: 'Install folder?', type: "\r"}], status: 2, stdout: {has: ['Runs: python3 ./provider.py', token (secret), 'Digest: sha256:', E8012]}}
      - *nothing_installed
      - {run: abx provider install ./src, terminal: [{see: 'Install folder?', type: "y\r"}]}
      - {run: abx provider install ./src -y, status: 1, stderr: {has: [E8003]}}
      - {run: cd ~/.abx/providers/folder; stat -c %a . data provider.py .abx-install.json | xargs, stdout: "700 700 600 600\n"}
      - {run: abx provider list, stdout: {like: 'folder +1.0.0 +exec +local +7'}}
      - {run: abx --json provider list, stdout: {has: ['"Features": "sandbox(lifecycle,timeout,pause) exec(stream) process(manage) files(rw) ports(url)"']}}
      - run: abx --json provider show folder
        json: {id: folder, kind: exec, default: false, trust: local, inherit: [], install: {receipt_version: 1, source: {type: local, path: <string>}, ...: 0}, ...: 0}
      - {run: abx provider doctor folder, stdout: {like: 'ok +installed.*\nok +integrity.*\nok +config.*\nok +handshake'}}
      - {run: abx provider default folder; abx --json provider default | tr -d ' \n', stdout: "folder\n{\"default\":\"folder\",\"source\":\"config\"}"}
      - {run: ABX_PROVIDER=local abx provider default folder, stdout: "local\n", stderr: {has: [ABX_PROVIDER]}}
      - {run: abx provider uninstall folder, status: 2, stderr: {has: [E8012]}}
      - {run: abx provider uninstall local -y, status: 1, stderr: {has: [E8003]}}
      - {run: abx provider update folder, status: 1, stderr: {has: [E8010]}}
      - {run: touch ~/.abx/providers/folder/data/kept; abx -q provider config folder set token s3cret-value; abx -q provider config folder set mode slow}
      - {run: abx --json provider uninstall folder -y, json: {status: success, message: <string>, id: folder, purged: false, default_reset: true}}
      - {run: abx --provider folder list, status: 1, stderr: {has: [E8001]}}
      - *install
      - {run: ls ~/.abx/providers/folder/data; abx provider config folder get mode, stdout: "kept\nslow\n"}
      - {run: echo ABX_LLM_MODEL=mine >> ~/.abx/.env; abx -q provider uninstall folder --purge -y >/dev/null; cat ~/.abx/.env; ls ~/.abx, stdout: "ABX_LLM_MODEL=mine\nproviders\n"}
      - *nothing_installed
  - id: t1-settings
    steps:
      - *source
      - *install
      - {run: abx provider config folder set token, terminal: [{see: token, type: "s3cret-value\r"}], stdout: {lacks: [s3cret]}}
      - {run: abx provider config folder init, terminal: [{see: base_url, type: "nonsense\r"}, {see: 'write http', type: "http://127.0.0.1:1\r"}, {see: 'mode [', type: "SLOW\r"}, {see: most_sandboxes, type: "\r"}, {see: 'token [', type: "\r"}]}
      - run: |
          abx provider config folder list; abx --json provider config list folder; abx --provider folder provider config list
          abx provider config get folder token; abx config get providers.folder.token; abx config list --provider folder; abx --json provider info folder
        stdout: {has: ['providers.folder.mode slow (user)'], like: 'token +str +\*{8} +yes', lacks: [s3c, '*lue']}
      - {run: cat ~/.abx/.env ~/.abx/config.toml, stdout: "ABX_FOLDER_TOKEN=s3cret-value\n[providers.folder]\nbase_url = \"http://127.0.0.1:1\"\nmode = \"slow\"\n"}
      - {run: abx -q config set providers.folder.most_sandboxes 3 >/dev/null; ABX_FOLDER_MODE=quick abx -q provider config folder list | cut -f3 | xargs, stdout: "http://127.0.0.1:1 quick 3 ********\n"}
      - {run: abx provider config folder set s3cret-value, status: 2, stderr: {has: [E8002, most_sandboxes], lacks: [s3cret]}}
      - {run: abx provider config folder set most_sandboxes many, status: 2, stderr: {has: [E8002]}}
      - {run: abx provider config folder set token, status: 2, stderr: {has: [E8002, terminal]}}
      - {run: 'for opt in token=s3cret-value s3cret-value absent=1 mode=fast; do abx --json --provider folder list --opt $opt; echo $?; done | grep -c "E8002\|^2$\|s3cret"', stdout: "8\n"}
      - {run: abx --provider folder --opt most_sandboxes=0 create -d, status: 1, stderr: {has: [E2002]}}
      - {run: abx --opt region=cn-beijing config get domain, stdout: "cn-beijing.e2b.fc.aliyuncs.com\n"}
      - {run: echo ABX_FOLDER_BASE_URL=http://127.0.0.1:2 > .env; abx --provider folder list, status: 1, stderr: {has: [E0002, ABX_FOLDER_TOKEN, was not sent]}}
      - {run: echo ABX_PROVIDER=folder > .env; abx list, stderr: {has: [./.env chooses the plugin]}}
  - id: t1-a-missing-setting-keeps-the-install
    steps:
      - *source
      - {run: "printf '[auth]\\nany_of = [[\"token\"]]\\n' >> src/abx-provider.toml; abx provider install ./src -y", stderr: {has: [provider config folder init]}}
      - {run: abx --json --provider folder list, status: 3, json: {code: E1003, ...: 0}}
      - {run: abx --json provider doctor folder, status: 1, json: [{check: installed, ...: 0}, {check: integrity, ...: 0}, {check: config, status: fail, ...: 0}]}
  - id: t1-one-changed-byte-starts-nothing
    steps:
      - *source
      - run: sed -i 's|^import base64|open("started", "a").close()\n&|' src/provider.py; abx --json provider install ./src -y --no-verify | grep -o '[0-9a-f]\{64\}'
        save: DIGEST
      - run: |
          source=$PWD/src; cd ~/.abx/providers/folder
          for change in 'echo >> provider.py' 'sed -i s/=/:/ abx-provider.toml' 'chmod +x README.md' 'touch extra.py' 'ln -s /etc link'; do
            eval "$change"; abx --json --provider folder list | grep -o E8011; abx provider doctor folder | grep -c '^fail *integrity'
            cd; abx -q provider install $source -y --force --no-verify --sha256 $DIGEST >/dev/null; cd ~/.abx/providers/folder
          done | sort | uniq -c | xargs; ls ~/.abx/providers/folder/data
        stdout: "5 1 5 E8011\n"
      - {run: echo >> ~/.abx/providers/folder/README.md; abx provider list, stdout: {like: 'folder +unusable +\[E8011\]'}}
      - {run: echo >> src/README.md; abx provider install ./src -y --force --sha256 $DIGEST, status: 1, stderr: {has: [E8011]}}
  - id: t1-what-cannot-be-installed
    steps:
      - *source
      - run: |
          try() { rm -rf bad; cp -r src bad; (cd bad; eval "$1"); abx --json provider install ./bad -y | grep -o 'E8[0-9]*' | tail -1 || true; }
          for change in 'ln -s provider.py link' 'ln provider.py twin' 'mkdir data; touch data/x' 'truncate -s 11M big' 'mkfifo pipe' 'touch readme.md' \
            'rm abx-provider.toml' 'echo "= =" >> abx-provider.toml' 'sed -i "s/>=0.3/>=9/" *.toml' 'sed -i s/\"folder\"/\"local\"/ *.toml' \
            'echo "raise SystemExit(1)" > provider.py' 'sed -i s/python3/absent-program/ *.toml'; do try "$change"; done | xargs
        stdout: "E8010 E8010 E8010 E8010 E8010 E8010 E8014 E8014 E8013 E8003 E8010 E8010\n"
      - run: |
          for source in http://127.0.0.1:1/a.git file:///a https://me:s3cret@127.0.0.1:1/a.git 'ext::sh -c true' ./absent 'a/b@x --ref y'; do
            abx --json provider install -y $source 2>&1 | grep -o 'E[0-9]\{4\}\|s3cret'
          done | xargs; true
        stdout: "E8012 E8012 E8012 E0001 E8010 E8010\n"
      - *nothing_installed
      - {run: sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' src/abx-provider.toml; abx provider install src -y, stdout: {has: [Installed]}}
      - {run: echo 'raise SystemExit("broken")' > src/provider.py; abx provider install ./src -y --force, status: 1, stderr: {has: [E8010, E8021, '| broken']}}
      - {run: abx --provider folder once echo old, stdout: "old\n"}
  - id: t1-a-link-may-change-but-gains-nothing
    steps:
      - *source
      - {run: abx provider install ./src --link, status: 2, stderr: {has: [E8012]}}
      - {run: abx -q provider install ./src --link -y >/dev/null; ls ~/.abx/providers/folder, stdout: "data\n"}
      - {run: "printf '[core]\\ninherit = [\"sandbox_api_key\"]\\n' >> src/abx-provider.toml; abx --json provider info folder", json: {trust: link, inherit: [], ...: 0}}
      - {run: abx --provider folder once echo works; abx -q provider uninstall folder -y --purge >/dev/null; ls src/provider.py, stdout: "works\nsrc/provider.py\n"}
  - id: t1-a-receipt-of-the-typescript-abx-opens
    steps:
      - run: |
          mkdir -p ~/.abx/providers/folder/data; cd ~/.abx/providers/folder; cp $E2E/../examples/plugin/{provider.py,abx-provider.toml} .; chmod 600 *.*
          digest=$(for file in abx-provider.toml provider.py; do printf '%s\0-\0%s\n' $file $(sha256sum < $file | cut -c1-64); done | sha256sum | cut -c1-64)
          cat > .abx-install.json <<END
          {"consented": {"features": ["sandbox.lifecycle"], "fields": [], "inherit": [], "runtime": ["python3", "./provider.py"],
            "security": {"env_passthrough": [], "filesystem": ["any"], "network": [], "spawns_processes": true}},
           "id": "folder", "installed_at": "2026-10-01T02:03:04Z", "installed_by": {"name": "abx", "version": "0.3.0"},
           "manifest_sha256": "$(sha256sum < abx-provider.toml | cut -c1-64)", "receipt_version": 1,
           "source": {"commit": "$(printf %040d 1)", "ref": "HEAD", "subdir": "", "type": "git", "url": "https://git.test/a.git"},
           "tree_sha256": "$digest", "trust": "unpinned", "version": "1.0.0"}
          END
      - {run: abx --provider folder once echo hi; abx provider info folder, stdout: {has: ["hi\n", 'Installed: 2026-10-01T02:03:04Z', 'Source: https://git.test/a.git@HEAD']}}
      - {run: "echo '{' > ~/.abx/providers/folder/.abx-install.json; abx provider list; abx provider uninstall folder -y", stdout: {has: [unusable, Removed]}}
  - id: t1-kill-9-at-every-step-leaves-a-version-that-works
    needs: [python3, git, strace]
    steps:
      - *source
      - *published
      - run: |
          url=file://$HOME/git/acme/catalog.git; allowed='-y --allow-insecure-transport'
          export TMPDIR=$PWD # A killed download leaves its scratch directory.
          sed -i 's/^version = .*/version = "2.0.0"/' src/abx-provider.toml; SECOND=$(~/commit)
          for verb in "install $url --subdir folder --force" 'update folder'; do
            for call in rename mkdir unlinkat; do
              for ((n = 1; ; n++)); do
                abx -q provider install $url --subdir folder --ref $FIRST $allowed --force --no-verify >/dev/null || exit
                echo kept > ~/.abx/providers/folder/data/state
                (strace -o /dev/null -e inject=$call:signal=KILL:when=$n abx -q provider $verb --ref $SECOND $allowed; exit) >/dev/null 2>&1; status=$?
                echo $status $(abx --provider folder once cat ../../state) $(abx provider info folder | grep Version)
                [ $status = 137 ] || break
              done
            done
          done | sort -u; ls -A ~/.abx/providers
        stdout: "0 kept Version: 2.0.0\n137 kept Version: 1.0.0\n137 kept Version: 2.0.0\n.config.lock\nfolder\n"

  - id: t3-the-catalogue-spelling
    steps:
      - *source
      - *published
      - {run: ~/github abx provider install acme/catalog//folder -y, status: 2, stderr: {has: [E8012, '--ref ${FIRST}']}}
      - {run: ~/github abx provider install acme/catalog//absent -y, status: 1, stderr: {has: [E8010]}}
      - {run: ~/github abx provider install acme/absent -y, status: 1, stderr: {has: [E8010, not found]}}
      - {run: ~/github abx provider install acme/catalog -y, status: 1, stderr: {has: [E8014]}}
      - run: |
          git config --global core.hooksPath /absent; git config --global url.https://127.0.0.1:1/.insteadOf https://github.com/
          ~/github abx --json provider install acme/catalog//folder@main -y --allow-unpinned
        json: {status: success, message: <string>, id: folder, version: 1.0.0, trust: unpinned, commit: '${FIRST}', tree_sha256: <string>}
      - {run: ~/github abx --json provider update, json: [{id: folder, status: up-to-date, installed: 1.0.0, available: 1.0.0, changes: []}]}
      - {run: "sed -i 's/^version = .*/version = \"2.0.0\"/' src/abx-provider.toml; printf '[core]\\ninherit = [\"sandbox_api_key\"]\\n' >> src/abx-provider.toml; ~/commit", save: SECOND}
      - {run: ~/github abx --json provider update --check, json: [{id: folder, status: available, installed: 1.0.0, available: 2.0.0, changes: [inherit]}]}
      - {run: ~/github abx provider update folder -y, status: 2, stderr: {has: [E8012]}}
      - {run: ~/github abx provider update folder, terminal: [{see: 'Install folder?', type: "y\r"}], stdout: {has: ['Changes: inherit', credentials too, updated]}}
      - {run: ~/github abx -q provider update folder --ref $FIRST -y; abx -q provider update, stdout: "folder\tupdated\t2.0.0\t1.0.0\t\nfolder\tpinned\t1.0.0\t1.0.0\t\n"}
      - {run: ~/github abx provider update folder --ref $(printf %040d 1) -y, status: 1, stderr: {has: [E8010]}}
      - {run: sed -i 's/"folder"/"other"/' src/abx-provider.toml; ~/github abx provider update folder --ref $(~/commit) -y, status: 1, stderr: {has: [E8010, other]}}
      - {run: ln -s /etc src/link; ~/github abx provider update folder --ref $(~/commit) -y, status: 1, stderr: {has: [E8010, link is not a regular file]}}
      - {run: 'echo >> ~/.abx/providers/folder/README.md; abx provider update folder 2>&1 | grep -o "abx provider install.*" > mend; ~/github $(cat mend) -y', stdout: {has: [Installed]}}
      - {run: abx --provider folder once echo works, stdout: "works\n"}

  - id: t4-opensandbox
    needs: [node, $ABX_AWESOME_PROVIDERS, $ABX_OPENSANDBOX_BASE_URL]
    inherit: [ABX_AWESOME_PROVIDERS, ABX_OPENSANDBOX_]
    steps:
      - {run: abx provider install $ABX_AWESOME_PROVIDERS/opensandbox -y}
      - {run: abx --json provider test opensandbox, json: {passed: 18, ...: 0}}
      - run: |
          S=$(abx --provider opensandbox create --template base); trap 'abx kill $S >/dev/null' EXIT
          mkdir -p up/inner; head -c 5000000 /dev/urandom > up/inner/blob; echo 你好 > up/note
          abx -q upload $S up /srv/up >/dev/null && abx -q download $S /srv/up down >/dev/null && diff -r up down && abx exec $S 'cat /srv/up/note; exit 7'
        status: 7
        stdout: "你好\n"

  - id: t5-the-built-in-providers-keep-the-contract
    on: [local-root, local-user]
    needs: [/usr/bin/python3]
    steps: [{run: abx --json provider test local, json: {passed: 18, failed: 0, skipped: 0, ...: 0}}]
  - id: t5-the-cloud-keeps-the-contract
    on: [cloud]
    steps: [{run: abx --json provider test $(abx provider default), json: {passed: 17, failed: 0, skipped: 1, ...: 0}}]
  - id: the-contract-holds-on-alibabas-profile
    on: [alibaba]
    allowlisted: true
    needs: [/usr/bin/python3]
    steps:
      - {run: abx --json provider test alicloud-express, json: {passed: 17, failed: 0, skipped: 1, ...: 0}}
      - run: abx provider test alicloud-express -k test_declared
        faults: [{request: GET .*/metrics, do: {status: 404}}]
        status: 1
        stdout: {has: ['failed  test_declared_features_are_known', sandbox.observe]}
      - {run: abx provider test local -k nonsense, status: 1, stderr: {has: [test_lifecycle]}}
