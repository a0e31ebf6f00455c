#!/usr/bin/env bash
# Runs the conformance suite with KVM and cgroup v2: on this machine if it has them, and else on the test host.
source "$(dirname "$0")/lib.sh"

# What the test host has time for in CI.
selection=(
  TestCommands
  TestLimits
  TestTheHostLimitsTheWholeSandbox
  TestTheLinkLeadsNowhere
  TestQEMUIsConfined
  TestForksOfForksOutliveTheirAncestors
  TestStorageThatNothingNeedsIsFreed
  TestASnapshotStartsFromItsDiskAlone
  TestADeadMachineFailsAndLeavesNothing
  TestWithoutSavedMemoryProcessesStartAfresh
  TestADeadContainerdEndsNothingAndLeaksNothing
)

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
export GLOVEBOX_TEST_BIN=$PWD/bin GLOVEBOX_TEST_KVM=1

has_kvm_and_cgroup_v2() {
  [[ -e /dev/kvm && $(stat -f -c %T /sys/fs/cgroup) == cgroup2fs ]] &&
    [[ $(as_root "try KVM" bin/gloveboxd doctor) =~ yes\ +qemu\ \(microvm\) ]]
}

if has_kvm_and_cgroup_v2; then
  say "This machine has KVM and cgroup v2, so the suite runs here"
  tests=${TESTS:-.}
  host=(scripts/as-root.sh "run tests" env ${KATA_DIR:+"KATA_DIR=$KATA_DIR"})
else
  say "This machine lacks a working KVM or cgroup v2, so the suite runs on the emulated test host"
  tests=${TESTS:-$(IFS='|' && echo "${selection[*]}")}
  if [[ -n ${TESTS-}${KATA_DIR-} ]]; then export TEST_HOST_SECONDS=${TEST_HOST_SECONDS:-14400}; fi
  as_root "unpack the template" env "PATH=$PATH" "GLOVEBOX_TEST_PREPARE_VOLUME=$work/volume.xfs" "$suite"
  export GLOVEBOX_TEST_VOLUME=/mnt/volume GLOVEBOX_KVM_BOOT_TIMEOUT=${GLOVEBOX_KVM_BOOT_TIMEOUT:-3m}
  host=(scripts/test-host.sh --share "$work/suite" "${shares[@]}" --volume "$work/volume.xfs" "$GLOVEBOX_TEST_VOLUME")
fi

# One runtime at a time, since each restart of the agent reads the programs of all that it has.
status=0
# shellcheck disable=SC2016 # The inner shell expands these.
"${host[@]}" bash -c '
  failed=
  for runtime in "${@:2}"; do
    echo "==> $runtime"
    GLOVEBOX_TEST_RUNTIMES=$runtime "$0" -test.v -test.run "$1" || failed+=" $runtime"
  done
  [[ -z $failed ]] || { echo "error: the suite failed for:$failed" && exit 1; }' "$suite" "$tests" "${runtimes[@]}" || status=$?

if [[ " ${runtimes[*]} " != *" kata "* ]]; then
  say "KATA WAS SKIPPED. Set KATA_DIR to a Kata installation to test it."
fi
exit "$status"
