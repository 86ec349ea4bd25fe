package machine

import (
	"os/exec"
	"regexp"
)

func systemID() string {
	out, _ := exec.Command("/usr/sbin/ioreg", "-rd1", "-c", "IOPlatformExpertDevice").Output()
	return string(regexp.MustCompile(`"IOPlatformUUID" = "[^"]+"`).Find(out))
}
