package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weir-project/weir/test/local"
	"github.com/weir-project/weir/test/rig"
)

// world is what outlives a step.
type world struct {
	busy, quiet, flaky *rig.Backend
	lifetime           *testing.T
}

// visit is an administrator at a shell. Its methods fail the test.
type visit struct {
	*testing.T
	*world
	global, system, shop *rig.Namespace
	// dir is the working directory. It has Weir's deploy folder.
	dir string
	// flags go to each run of doctor, and editor is a sed script that stands in for a person at `kubectl edit`.
	flags  []string
	editor string
}

func newVisit(t *testing.T, w *world) *visit {
	v := &visit{T: t, world: w, global: shared.In(t, ""), system: shared.In(t, rig.WeirNamespace), shop: shared.In(t, "shop"), dir: t.TempDir()}
	require.NoError(t, os.Symlink(filepath.Join(local.RepoRoot(), "deploy"), filepath.Join(v.dir, "deploy")))
	return v
}

// The JSON output, as a script would know it.
type (
	report struct {
		Passed bool
		Checks []struct {
			Name, Status string
			Findings     []finding
		}
		Migration []struct {
			Triggers []struct{ Weir map[string]json.RawMessage }
		}
	}
	finding struct {
		Reason, Message, Consequence string
		Objects                      []struct{ Name, Detail string }
		Fixes                        []struct {
			Description string
			Commands    []string
		}
		check string
	}
)

func (f finding) names() (names []string) {
	for _, object := range f.Objects {
		names = append(names, object.Name)
	}
	return names
}

func (v *visit) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(v.Context(), program, args...)
	cmd.Dir, cmd.Env = v.dir, []string{
		"KUBECONFIG=" + shared.Kubeconfig(), "HOME=" + v.dir, "GORACE=atexit_sleep_ms=0", "KUBE_EDITOR=" + filepath.Join(v.dir, "editor"),
		"PATH=" + filepath.Dir(local.ToolPath("kubectl")) + ":" + os.Getenv("PATH"),
	}
	return cmd
}

func (v *visit) doctor(args ...string) (stdout string, status int) {
	v.Helper()
	var stderr strings.Builder
	cmd := v.command(binary, slices.Concat([]string{"doctor"}, v.flags, args)...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	require.NotNil(v, cmd.ProcessState, "%v", err)
	require.NotContains(v, stderr.String(), "panic")
	return string(output), cmd.ProcessState.ExitCode()
}

// await runs doctor until its report passes a test.
func (v *visit) await(what string, holds func(report) bool) {
	v.Helper()
	rig.Await(v, func(context.Context) error {
		var r report
		output, status := v.doctor("-o", "json")
		if err := json.Unmarshal([]byte(output), &r); err != nil {
			return err
		}
		require.Equal(v, r.Passed, status == 0)
		if !holds(r) {
			return fmt.Errorf("waiting for %s in %s", what, output)
		}
		return nil
	})
}

// sees waits for a finding whose JSON holds each of the texts.
func (v *visit) sees(reason string, texts ...string) (found finding) {
	v.Helper()
	v.await(fmt.Sprint(reason, texts), func(r report) bool {
		for _, check := range r.Checks {
			for _, found = range check.Findings {
				all := fmt.Sprint(found)
				if found.check = check.Name; found.Reason == reason && !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, text) }) {
					require.False(v, r.Passed)
					return true
				}
			}
		}
		return false
	})
	require.NotEmpty(v, found.Consequence)
	return found
}

// seesGone waits until the finding's check has run to its end without it.
func (v *visit) seesGone(f finding) {
	v.Helper()
	v.await("the end of "+f.Reason, func(r report) bool {
		for _, check := range r.Checks {
			if check.Name == f.check {
				return (check.Status == "Passed" || check.Status == "Failed") &&
					!slices.ContainsFunc(check.Findings, func(each finding) bool { return each.Reason == f.Reason })
			}
		}
		return false
	})
}

func (v *visit) seesNothing() {
	v.Helper()
	v.await("a pass", func(r report) bool { return r.Passed })
}

// runs runs the commands of one fix, as they are printed.
func (v *visit) runs(f finding, fix int) {
	v.Helper()
	require.NotEmpty(v, f.Fixes[fix].Commands)
	v.write("editor", "#!/bin/sh\nsed -i.old '"+v.editor+"' \"$1\"\n")
	for _, command := range f.Fixes[fix].Commands {
		v.shell(command)
	}
}

// mends runs a finding's first fix, and sees the finding go.
func (v *visit) mends(f finding) {
	v.Helper()
	v.runs(f, 0)
	v.seesGone(f)
}

func (v *visit) shell(command string) {
	v.Helper()
	output, err := v.command("sh", "-c", command).CombinedOutput()
	require.NoError(v, err, "%s\n%s", command, output)
}

func (v *visit) write(name, content string) {
	v.Helper()
	require.NoError(v, os.WriteFile(filepath.Join(v.dir, name), []byte(content), 0o755))
}

var uid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// prints holds the text to a golden file.
func (v *visit) prints(golden string, status int, args ...string) {
	v.Helper()
	path := filepath.Join("testdata", golden)
	run := func() (string, int) {
		output, status := v.doctor(args...)
		return uid.ReplaceAllString(output, "UID"), status
	}
	if *update {
		output, _ := run()
		require.NoError(v, os.WriteFile(path, []byte(output), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(v, err)
	var output string
	var got int
	_ = rig.Until(v.Context(), func(context.Context) error { // the assertions say more
		output, got = run()
		return rig.Equal("the output", output, string(want))
	})
	assert.Equal(v, string(want), output)
	assert.Equal(v, status, got)
}

func (v *visit) install(values string) {
	v.Helper()
	require.NoError(v, shared.Install(v.Context(), "--force-conflicts", "--take-ownership", "--set", "crds.install=false,heartbeat.deadline=20s,"+values))
}

func namespace(name string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
}
