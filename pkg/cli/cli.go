// Package cli is the weir command. A program with scalers of its own passes them to Main.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	_ "time/tzdata" // the image has no time zone files

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/weir-project/weir/pkg/internal/version"
	"github.com/weir-project/weir/pkg/scaler"
)

// Main runs the command in os.Args with these scalers, and returns its exit status.
func Main(scalers ...scaler.Type) int {
	defer klog.Flush()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root := newRoot(scalers)
	if executable() == "kubectl_complete-weir" {
		// kubectl runs a program of this name to complete a plugin's arguments.
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		printError(root, err)
	}
	return 1
}

func executable() string { return strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") }

// programName is what the user has typed to run the program.
func programName() string {
	if executable() == "kubectl-weir" {
		return "kubectl weir"
	}
	return "weir"
}

func newRoot(scalers []scaler.Type) *cobra.Command {
	root := &cobra.Command{
		Use:           "weir",
		Short:         "Weir serves external metrics to the Kubernetes HPA",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: programName()},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(newServe(scalers), newCheck(scalers), newDoctor(scalers), newExplain(scalers), newReference(scalers), &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), version.Get())
			return err
		},
	})
	return root
}
