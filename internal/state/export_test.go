package state

import "errors"

// Fail does what a write does that the disk has refused.
func (s *Store) Fail() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cameras = nil
	_ = s.host.reset(errors.New("refused"))
}
