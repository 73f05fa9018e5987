package video

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/frameloom/frameloom/flowunit"
	"github.com/frameloom/frameloom/internal/camera"
)

// Address is a file, a folder, a pattern, "-", or a camera's URL, which may begin with "NAME=".
type Address string

// Camera returns the name, if any, and the URL of an address that is a camera's.
func (a Address) Camera() (name, url string, ok bool) {
	if camera.IsCamera(string(a)) {
		return "", string(a), true
	}
	name, url, _ = strings.Cut(string(a), "=")
	return name, url, camera.IsCamera(url) && !strings.Contains(name, "://")
}

// Locate implements [flowunit.Locator].
func (a Address) Locate(dir string) string {
	_, url, ok := a.Camera()
	if !ok {
		return flowunit.Path(a).Locate(dir)
	}
	if file, ok := (CameraSpec{URL: url}).File(); ok {
		return strings.TrimSuffix(string(a), file) + flowunit.Path(file).Locate(dir)
	}
	return string(a)
}

var ownLogin = regexp.MustCompile(`^\w+://[^/@]*:[^/@]*@`)

// cameras returns the specs of the addresses that are cameras', each with a name of its own, and the other addresses.
func (s *source) cameras(trust string) (specs []CameraSpec, files []flowunit.Path, err error) {
	taken := map[string]bool{}
	for _, address := range s.URL {
		name, url, ok := address.Camera()
		if !ok {
			files = append(files, flowunit.Path(address))
			continue
		}
		spec := CameraSpec{Name: name, URL: url, Trust: trust}
		if !ownLogin.MatchString(url) {
			spec.Username, spec.Password = s.Username, s.Password
		}
		if strings.HasPrefix(strings.ToLower(url), "rtsp") {
			spec.Transport = s.Transport
		}
		if name == "" {
			spec.Name = spec.Address()
			for n := 2; taken[spec.Name]; n++ {
				spec.Name = fmt.Sprintf("%s (%d)", spec.Address(), n)
			}
		} else if err := camera.CheckName(name); err != nil {
			return nil, nil, err
		}
		if err := spec.Check(); err != nil {
			return nil, nil, fmt.Errorf("camera %s: %w", spec.Name, err)
		}
		if taken[spec.Name] {
			return nil, nil, fmt.Errorf("two cameras are called %q", spec.Name)
		}
		taken[spec.Name], specs = true, append(specs, spec)
	}
	return specs, files, nil
}
