#!/usr/bin/env bash
# Runs the conformance suite with KVM and cgroup v2: on this machine if it has them, and else on the test host.
source "$(dirname "$0")/lib.sh"

# selection RUNTIME prints a pattern for the tests that the test host has time for in CI.
selection() {
  local tests=(
    'TestCommands/./(exit|timeout|background)'
    TestTheHostLimitsTheWholeSandbox
    TestTheLinkLeadsNowhere
    TestADeadMachineFailsAndLeavesNothing
  )
  case $1 in
    qemu) tests+=(TestQEMUIsConfined TestLimits TestForksOfForksOutliveTheirAncestors TestStorageThatNothingNeedsIsFreed) ;;
    # The limit on the disk is also tried on a fork.
    gvisor) tests+=('TestLimits/./(size|memory|disk)') ;;
    containerd-runc) tests+=(TestWithoutSavedMemory TestAFalseStart TestADeadContainerd TestAStuckContainerd) ;;
    *) tests=(.) ;;
  esac
  (IFS='|' && echo "${tests[*]}")
}

# What runs on Kata through the API as well, since `make test` cannot reach it.
api_tests='TestKata|TestToolsWorkThroughTheProxy|TestAnAgentAsksForMore|TestServiceURLs|TestProfilesCeilings|TestAFilesystemPolicyThroughTheAPI'
api_tests+='|TestVolumesThroughTheAPI|TestContainment'

runtimes=(qemu gvisor containerd-runc)
shares=()
if [[ -n ${KATA_DIR-} ]]; then
  [[ -d $KATA_DIR ]] || die "KATA_DIR must name a Kata installation, and $KATA_DIR is not a folder"
  KATA_DIR=$(realpath "$KATA_DIR")
  runtimes+=(kata)
  shares+=(--share "$KATA_DIR")
fi
if [[ -n ${RUNTIMES-} ]]; then IFS=, read -ra runtimes <<<"$RUNTIMES"; fi

work=$(mktemp -d "${TMPDIR:-/var/tmp}/glovebox-test-kvm.XXXXXX")
trap 'rm -rf "$work"' EXIT
mkdir "$work/suite"
suite=$work/suite/conformance
go test -c -o "$suite" ./services/agent/conformance
api_pattern=
if [[ " ${runtimes[*]} " == *" kata "* ]]; then
  go test -c -o "$work/suite/e2e" ./e2e
  # TESTS can only narrow them, since the other tests there need gvisor or saved memory.
  api_pattern=$("$work/suite/e2e" -test.list "$api_tests" | grep -E -- "${TESTS:-.}" | paste -sd'|' || true)
  export TEST_HOST_STACK=1
fi
export GLOVEBOX_TEST_BIN=$PWD/bin GLOVEBOX_TEST_KVM=1

has_kvm_and_cgroup_v2() {
  [[ -e /dev/kvm && $(stat -f -c %T /sys/fs/cgroup) == cgroup2fs ]] &&
    [[ $(as_root "try KVM" bin/gloveboxd doctor) =~ yes\ +qemu\ \(microvm\) ]]
}

# run_suite SUITE API-PATTERN [RUNTIME PATTERN]... takes one runtime at a time, since each restart of the agent reads
# the programs of all that it has.
# shellcheck disable=SC2317 # The runner calls it.
run_suite() {
  local suite=$1 api_pattern=$2 failed=()
  shift 2
  while (($#)); do
    echo "==> $1"
    GLOVEBOX_TEST_RUNTIMES=$1 "$suite" -test.v -test.run "$2" || failed+=("$1")
    if [[ $1 == kata && -n $api_pattern ]]; then
      echo "==> kata, through the API"
      if [[ -n ${GLOVEBOX_TEST_VOLUME-} ]]; then
        # The test host has no service manager to start what an operator's host runs.
        busybox syslogd -O /dev/null
        containerd &>/var/log/containerd.log &
      fi
      # qemu is there for kata to be chosen over. None of these tests needs the code template, which is slow to import.
      GLOVEBOX_TEST_RUNTIMES=kata,qemu GLOVEBOX_TEMPLATES=base \
        "${suite%/*}/e2e" -test.v -test.run "$api_pattern" -test.skip /qemu || failed+=("the API on kata")
    fi
    shift 2
  done
  ((${#failed[@]} == 0)) || { echo "error: the suite failed for ${failed[*]}" >&2 && return 1; }
}
runner=(bash -c "$(declare -f run_suite); run_suite \"\$@\"" bash "$suite" "$api_pattern")

capable=false
if has_kvm_and_cgroup_v2; then capable=true; fi
direct=()
emulated=()
for runtime in "${runtimes[@]}"; do
  # runc's guests are privileged on the host's kernel, so they always get a disposable host.
  if $capable && [[ $runtime != containerd-runc ]]; then
    direct+=("$runtime" "${TESTS:-.}")
  else
    emulated+=("$runtime" "${TESTS:-$(selection "$runtime")}")
  fi
done

status=0
if ((${#direct[@]})); then
  say "Testing on this machine, which has KVM and cgroup v2"
  as_root "run tests" env "PATH=$PATH" "KATA_DIR=${KATA_DIR-}" "KATA_SHIM=${KATA_SHIM-}" "${runner[@]}" "${direct[@]}" || status=1
fi
if ((${#emulated[@]})); then
  say "Testing on the emulated test host"
  if [[ -n ${TESTS-}${KATA_DIR-} ]]; then export TEST_HOST_SECONDS=${TEST_HOST_SECONDS:-14400}; fi
  # Made beforehand, so that it is the caller's to read.
  touch "$work/volume.xfs"
  as_root "unpack the template" env "PATH=$PATH" "GLOVEBOX_TEST_PREPARE_VOLUME=$work/volume.xfs" "$suite"
  GLOVEBOX_TEST_VOLUME=/mnt/volume GLOVEBOX_KVM_BOOT_TIMEOUT=${GLOVEBOX_KVM_BOOT_TIMEOUT:-3m} \
    scripts/test-host.sh --share "$work/suite" "${shares[@]}" --volume "$work/volume.xfs" /mnt/volume \
    "${runner[@]}" "${emulated[@]}" || status=1
fi

if [[ " ${runtimes[*]} " != *" kata "* ]]; then
  say "KATA WAS SKIPPED. Set KATA_DIR to a Kata installation to test it."
fi
exit "$status"
