package stock

import (
	"errors"
	"sync"
)

type Stock struct {
	mu       sync.Mutex
	counts   map[string]int
	reserved map[string]int
}

func (s *Stock) Reserve(item string, amount int) error {
	if amount <= 0 {
		return errors.New("the amount must be positive")
	}
	s.mu.Lock()
	if s.reserved == nil {
		s.reserved = map[string]int{}
	}
	held := s.reserved[item]
	total := held + amount
	s.reserved[item] = total
	s.mu.Unlock()
	return nil
}
