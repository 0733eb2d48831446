//go:build unix

package cdpbridge

import (
	"os"
	"os/exec"
	"syscall"
)

// handOverPipes gives Chrome its debugging pipe as descriptors 3 and 4.
func handOverPipes(cmd *exec.Cmd, reads, writes *os.File) error {
	cmd.ExtraFiles = []*os.File{reads, writes}
	// Ctrl-C in the terminal must not take the browser away before its runs are closed.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return nil
}
