# Templates of the local provider, which are OCI images.
shared:
  - &tiny
    run: |
      mkdir tiny; cat > tiny/Dockerfile <<'END'
      FROM busybox
      RUN mkdir -p /old/inner /opt/bin /srv; echo x > /old/inner/x; echo x > /gone; echo 'echo tool' > /opt/bin/tool; chmod 4755 /opt/bin/tool
      RUN rm -r /gone /old; mkdir /old; echo y > /old/y; ln /old/y /old/same; chown 1000:1000 /srv
      ENV PATH=/opt/bin:/bin GREETING=hi
      USER 1000:1000
      WORKDIR /srv
      EXPOSE 8000
      CMD sleep 0.5; echo $GREETING > index.html; exec httpd -f -p 8000
      END
  - &no_layers {run: ls ~/.abx/local/layers, status: 2, stderr: {has: [No such file]}}
defaults: {on: [local-root], needs: [engine]}
scenarios:
  - id: scaffolds-build-and-answer
    steps:
      - {run: for case in python node minimal; do abx -q template scaffold -t $case && abx -q deploy ./$case || exit; done}
      - {run: abx create python --detach, creates: S}
      - {run: abx run $S hello -a name=you, stdout: "Hello, you!\n"}
      - {run: abx create node --detach, creates: N}
      - {run: abx run $N node -a 'code=console.log(6 * 7)', stdout: "42\n"}
      - {run: abx once -t minimal -- 'python3 -c "import agent_sandbox"; pwd', stdout: "/app\n"}
      - run: abx once -t minimal -u user -- 'sudo -u root true' 2>&1 | grep -c denied; abx once -t minimal -- 'sudo apt-get update && sudo apt-get install -y libuv1' >/dev/null 2>&1
        stdout: "1\n"
      - {run: ls ~/.abx/local/layers/*/fs/root/opt/wheels -d | wc -l, stdout: "1\n"}
  - id: deploy-minimal-template
    steps:
      - *tiny
      - {run: abx --ci deploy tiny, json: {TemplateID: tiny, BuildID: N/A, ACR Image: 'localhost/abx/tiny:latest', Status: ready}}
      - {run: abx create tiny --detach, creates: S}
      - {run: abx exec $S 'wget -qO- 127.0.0.1:8000; tool; id -u; pwd; ls /old; ls /gone /bin/bash 2>&1 | wc -l', stdout: "hi\ntool\n1000\n/srv\nsame\ny\n2\n"}
      - {run: abx exec $S '/usr/bin/sudo id -u; stat -c %a /opt/bin/tool', stdout: "0\n4755\n"}
      - {run: abx exec -u root $S 'rm /bin/wget; echo z > /old/y'; abx once -t tiny -- 'ls /bin/wget; cat /old/y', stdout: "/bin/wget\ny\n"}
      - {run: abx sandbox snapshot create $S -n saved >/dev/null; abx deploy tiny -a saved --cpu 1, status: 2, stderr: {has: [have no effect, a snapshot], lacks: ['[1/2]']}}
      - {run: abx template delete tiny -y, stdout: {has: [Deleting sandbox template tiny]}}
      - {run: abx exec $S tool; abx kill $S >/dev/null, stdout: "tool\n"}
      - {run: abx once -t saved -- 'cat /old/y; tool; id -u'; abx sandbox snapshot delete saved >/dev/null, stdout: "z\ntool\n1000\n"}
      - *no_layers
  - id: two-projects-of-one-name-deploy-at-once
    steps:
      - run: |
          for who in x y; do mkdir -p "$who/my app"; printf 'FROM busybox\nRUN echo %s > /who\n' $who > "$who/my app/Dockerfile"; abx -q deploy "$who/my app" -a same-$who & done | grep localhost | sort -u | wc -l
          abx once -t same-x cat /who; abx once -t same-y cat /who
        stdout: "2\nx\ny\n"
  - id: an-interrupted-build-stops
    env: {ABX_CONTAINER_ENGINE: podman}
    steps:
      - run: |
          printf 'FROM busybox\nRUN sleep 100.17\n' > Dockerfile; abx -q deploy . -a slow 2>/dev/null &
          until pgrep -fx 'sleep 100.17' >/dev/null; do kill -0 $! || exit; sleep 0.1; done; kill $!; wait $!
        status: 143
      - {run: pgrep -fx 'sleep 100.17', status: 1, within: 20}
  - id: template-from-image-needs-no-engine
    on: [local-root, local-user]
    needs: [engine, zstd]
    steps:
      - run: |
          mkdir -p one/bin one/etc two/bin; cp /bin/busybox one/bin; for name in sh id cat ls sleep; do ln -s busybox one/bin/$name; done
          echo low > one/etc/hidden; touch two/bin/.wh.ls; mkdir two/etc; touch two/etc/.wh..wh..opq
          ln -s ~ two/out; tar -cf one.tar -C one .; tar -cf two.tar -C two .
          echo escaped > note; tar -cf out.tar -C two out; tar -rf out.tar --transform 's,^,out/,' note
          cat > ~/push <<'END'
          # push NAME LAYER...; with LIE set, the configuration names other layers than the image has
          call() { curl -fsS --cacert $SSL_CERT_DIR/registry.pem -u cr_temp_user:$REGISTRY_PASSWORD "$@"; }
          sum() { echo sha256:$(sha256sum < $1 | cut -c1-64); }
          blob() {
            call -T $1 "$(call -X POST -w '%header{location}' $url/blobs/uploads/)&digest=$(sum $1)"
            echo "{\"mediaType\": \"application/vnd.oci.image.$2\", \"size\": $(stat -c %s $1), \"digest\": \"$(sum $1)\"}"
          }
          url=https://$REGISTRY/v2/u$UID/$1; shift
          # With FRAMES set, a layer is zstd: a skippable frame, and then a frame for each 100 kB.
          pack() { if [ "$FRAMES" ]; then printf 'P*M\030\1\0\0\0x'; split -b 100k --filter 'zstd -q' $1; else gzip < $1; fi > $1.gz; }
          for layer; do pack $layer; ids+=,\"$(sum ${LIE:-$layer})\"; layers+=,$(blob $layer.gz layer.v1.tar+gzip); done
          echo "{\"os\": \"linux\", \"config\": {\"Env\": [\"FROM=image\"]}, \"rootfs\": {\"diff_ids\": [${ids#,}]}}" > config
          call -X PUT -H 'Content-Type: application/vnd.oci.image.manifest.v1+json' $url/manifests/latest \
            -d "{\"schemaVersion\": 2, \"config\": $(blob config config.v1+json), \"layers\": [${layers#,}]}"
          END
          bash ~/push both one.tar two.tar; bash ~/push out out.tar; LIE=note bash ~/push lie two.tar; FRAMES=1 bash ~/push frames one.tar
          printf 'ACR_REGISTRY=%s\nACR_USERNAME=cr_temp_user\nACR_PASSWORD=%s\n' $REGISTRY $REGISTRY_PASSWORD > ~/login
      - {run: abx template from-image $REGISTRY/u$UID/both -n both, status: 1, stderr: {has: [E7022, --registry-username]}}
      - run: |
          mkdir ~/.docker; printf '{"auths": {"https://%s/v1/": {"auth": "%s"}}}' $REGISTRY $(printf cr_temp_user:$REGISTRY_PASSWORD | base64) > ~/.docker/config.json
          abx -q template from-image $REGISTRY/u$UID/frames -n frames >/dev/null && abx once -t frames cat /etc/hidden
        stdout: "low\n"
      - run: |
          printf '\xef\xbb\xbf{"credsStore": "absent", "credHelpers": {"%s": "test"}}\r\n' $REGISTRY > ~/.docker/config.json
          cat > docker-credential-test <<'END'
          #!/bin/sh
          [ "$1 $(cat)" = "get $REGISTRY" ] && echo "{\"Username\": \"cr_temp_user\", \"Secret\": \"$REGISTRY_PASSWORD\"}"
          END
          chmod +x docker-credential-test; PATH=$PWD:$PATH abx -v template from-image $REGISTRY/u$UID/frames -n frames 2>&1 && abx -q template delete frames -y
        stdout: {has: ['TemplateID: frames']}
      - {run: abx template from-image $REGISTRY/u$UID/frames -n frames, status: 1, stderr: {has: [docker-credential-test, E7022]}}
      - {run: rm -r ~/.docker}
      - {run: cp ~/login .env; PATH=$(dirname $(command -v abx)) abx --json template from-image $REGISTRY/u$UID/both -n both, json: {TemplateID: both, Message: ready}}
      - {run: abx once -t both -- 'echo $FROM > /bin/new; cat /bin/new; test ! -e /bin/ls -a ! -e /etc/hidden && id -u', stdout: "image\n0\n"}
      - {run: abx -q template list | cut -f2; abx template info both | grep layers, stdout: "base\nboth\nlayers: 2\n"}
      - {run: abx template from-image $REGISTRY/u$UID/absent -n x, status: 4, stderr: {has: [E2001]}}
      - {run: abx template from-image $REGISTRY/u$UID/lie -n x, status: 1, stderr: {has: [not what its digest says]}}
      - {run: abx template from-image $REGISTRY/u$UID/out -n x; test ! -e ~/note, stderr: {has: [Cannot use the image]}}
      - {run: abx template from-image $REGISTRY/u$UID/both -n closed --no-internet-access --cpu 2 --envd-inject, stderr: {has: ['--cpu, --envd-inject']}}
      - {run: abx create closed --detach, creates: S}
      - {run: abx info $S; abx -q kill $S; abx -q template delete closed -y, stdout: {has: ['Internet access: false']}}
      - {run: abx template publish both -y, status: 1, stdout: '', stderr: {has: ["offer 'abx template publish'"]}}
      - {run: abx template from-image $REGISTRY/u$UID/both -n base, status: 2, stderr: {has: [name of a template]}}
      - {run: abx -q template from-image $REGISTRY/u$UID/both -n fails --start-cmd 'echo no port; exit 3' --ready-cmd 'sleep 5'}
      - {run: abx create fails --detach, status: 1, stderr: {has: [exit status 3 no port]}}
      - {run: abx --json template delete fails -y && abx --json template delete both -y, stdout: {has: [Template both deleted.]}}
      - *no_layers

  - id: a-pull-is-retried
    on: [served]
    needs: []
    steps:
      - run: |
          mkdir tree; echo x > tree/file; tar -cf layer -C tree .
          sum() { echo sha256:$(sha256sum < $1 | cut -c1-64); }
          echo "{\"os\": \"linux\", \"rootfs\": {\"diff_ids\": [\"$(sum layer)\"]}}" > config
          part() { echo "{\"mediaType\": \"application/vnd.oci.image.$2\", \"size\": $(stat -c %s $1), \"digest\": \"$(sum $1)\"}"; }
          echo "{\"schemaVersion\": 2, \"config\": $(part config config.v1+json), \"layers\": [$(part layer layer.v1.tar)]}" > manifest
          sum layer
        save: LAYER
      - {run: pwd, save: HERE}
      # The proxy plays a registry that fails once for the manifest and once for the layer.
      - run: abx --provider local -q template from-image ${E2B_API_URL#http://}/flaky -n flaky && abx --provider local -q template delete flaky -y
        faults:
          - {request: /manifests/, times: 1, do: {status: 503}}
          - {request: /manifests/, do: {file: '${HERE}/manifest'}}
          - {request: '/blobs/${LAYER}', times: 1, do: reset}
          - {request: '/blobs/${LAYER}', do: {file: '${HERE}/layer'}}
          - {request: /blobs/, do: {file: '${HERE}/config'}}
          - {request: /v2/, do: {reply: {status: 200}}}
        stdout: {has: ["flaky\nready"]}
  - id: template-list-json
    on: [local-user, served]
    needs: []
    steps: [{run: abx template list --format json, json: [{templateID: base, aliases: [base], ...: 0}]}]
  - {id: template-list-text, on: [served, alibaba, cloud], needs: [], steps: [{run: abx template list, stdout: {has: [TEMPLATE ID, base]}}]}
  - {id: template-info, on: [served], needs: [], steps: [{run: abx template info base, stdout: {has: ['templateID: base', 'public: false']}}]}
  - {id: template-info-missing, on: [served, alibaba, cloud], needs: [], steps: [{run: abx template info absent, status: 4, stderr: {has: [E2001]}}]}
  - {id: template-info-missing-json, on: [served], needs: [], steps: [{run: abx --json template info absent, status: 4, json: {code: E2001, ...: 0}}]}
  - {id: template-delete-missing, on: [served, alibaba], needs: [], steps: [{run: abx --json template delete absent --yes, status: 4, json: {code: E2001, ...: 0}}]}
  - {id: no-credentials-template-list, on: [offline], needs: [], steps: [{run: abx --json template list, status: 3, json: {code: E1001, ...: 0}}]}
  - {id: auth-wrong-key-template-list, on: [served], needs: [], steps: [{run: E2B_API_KEY=wrong abx --json template list, status: 3, json: {code: E1001, ...: 0}}]}
