package main

import (
	"fmt"
	"slices"
	"sync"
)

const region = "nyc3"

type droplet struct {
	id                  int
	name, size          string
	privateIP, publicIP string
	// state is spelt as cloud control does. The API has words of its own.
	state string
}

// account is all that the API and the control share. Hold its lock to use it.
type account struct {
	sync.Mutex
	droplets []*droplet
	serial   int
	// pageSize caps what a request asks for, unless it is 0.
	pageSize     int
	splitAnswers int
}

// next never repeats, so no ID or address is used twice.
func (a *account) next() int {
	a.serial++
	return a.serial
}

func (a *account) newIP(network string) string {
	number := a.next()
	return fmt.Sprintf("%s.%d.%d", network, number/250, number%250+1)
}

// find returns nil if no droplet matches.
func (a *account) find(matches func(*droplet) bool) *droplet {
	if index := slices.IndexFunc(a.droplets, matches); index >= 0 {
		return a.droplets[index]
	}
	return nil
}
