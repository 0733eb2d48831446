package cdpbridge

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// FindChrome returns the path of an installed Chrome, Chromium, Edge or Brave, preferred in that order.
func FindChrome() (string, error) {
	for _, candidate := range chromeCandidates() {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", errors.New("no Chrome, Chromium, Edge or Brave was found: install one (" + installHint() + ") or name it with --chrome PATH")
}

func chromeCandidates() []string {
	var candidates []string
	switch runtime.GOOS {
	case "darwin":
		for _, app := range []string{"Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser"} {
			inside := filepath.Join("Applications", app+".app", "Contents", "MacOS", app)
			candidates = append(candidates, filepath.Join("/", inside), filepath.Join("/", os.Getenv("HOME"), inside))
		}
	case "windows":
		for _, program := range []string{
			`Google\Chrome\Application\chrome.exe`, `Chromium\Application\chrome.exe`,
			`Microsoft\Edge\Application\msedge.exe`, `BraveSoftware\Brave-Browser\Application\brave.exe`,
		} {
			for _, variable := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
				if root := os.Getenv(variable); root != "" {
					candidates = append(candidates, filepath.Join(root, program))
				}
			}
		}
	}
	return append(candidates, "google-chrome", "google-chrome-stable", "chromium", "chromium-browser",
		"microsoft-edge", "microsoft-edge-stable", "brave-browser", "brave")
}

func installHint() string {
	switch runtime.GOOS {
	case "darwin":
		return "brew install --cask google-chrome"
	case "windows":
		return "winget install Google.Chrome"
	default:
		return "on Debian: sudo apt install chromium"
	}
}
