package main

import (
	"fmt"
	"slices"
)

// control is what checks do behind the CCM's back. Each exported method is an operation of docs/cloud-control.md.
//
// A droplet has one private address and is forgotten as soon as it ends, so there is no AddAddress and no Forget.
type control struct{ account *account }

type Instance struct {
	ProviderID string    `json:"providerID"`
	NodeName   string    `json:"nodeName"`
	State      string    `json:"state"`
	Type       string    `json:"type"`
	Region     string    `json:"region"`
	Addresses  []Address `json:"addresses"`
}

type Address struct {
	Type    string `json:"type"`
	Address string `json:"address"`
}

// LaunchRequest leaves out Foreign: nothing in this API says which cluster a droplet belongs to.
type LaunchRequest struct {
	NameHint string `json:"nameHint"`
	Variant  int    `json:"variant"`
}

var sizes = []string{"s-2vcpu-4gb", "c-4", "m-2vcpu-16gb"}

func (c control) Instances() []Instance {
	c.account.Lock()
	defer c.account.Unlock()
	var instances []Instance
	for _, d := range c.account.droplets {
		instances = append(instances, d.instance())
	}
	return instances
}

func (c control) Launch(wanted LaunchRequest) Instance {
	c.account.Lock()
	defer c.account.Unlock()
	d := &droplet{
		id:        1000 + c.account.next(),
		name:      wanted.NameHint,
		size:      sizes[wanted.Variant%len(sizes)],
		privateIP: c.account.newIP("10.110"),
		publicIP:  c.account.newIP("198.18"),
		state:     "running",
	}
	c.account.droplets = append(c.account.droplets, d)
	return d.instance()
}

func (c control) Terminate(providerID string) {
	c.account.Lock()
	defer c.account.Unlock()
	c.account.droplets = slices.DeleteFunc(c.account.droplets, func(d *droplet) bool { return d.providerID() == providerID })
}

func (c control) SetState(providerID, state string) error {
	_, err := c.change(providerID, func(d *droplet) { d.state = state })
	return err
}

func (c control) ReplaceAddress(providerID string) (Instance, error) {
	return c.change(providerID, func(d *droplet) { d.publicIP = c.account.newIP("198.18") })
}

func (c control) SetPageSize(size int) {
	c.account.Lock()
	defer c.account.Unlock()
	c.account.pageSize = size
}

func (c control) SplitAnswers() int {
	c.account.Lock()
	defer c.account.Unlock()
	return c.account.splitAnswers
}

func (c control) change(providerID string, edit func(*droplet)) (Instance, error) {
	c.account.Lock()
	defer c.account.Unlock()
	d := c.account.find(func(d *droplet) bool { return d.providerID() == providerID })
	if d == nil {
		return Instance{}, fmt.Errorf("there is no droplet %s", providerID)
	}
	edit(d)
	return d.instance(), nil
}

func (d *droplet) providerID() string {
	return fmt.Sprintf("digitalocean://%d", d.id)
}

func (d *droplet) instance() Instance {
	return Instance{
		ProviderID: d.providerID(),
		NodeName:   d.name,
		State:      d.state,
		Type:       d.size,
		Region:     region,
		Addresses:  []Address{{"InternalIP", d.privateIP}, {"ExternalIP", d.publicIP}},
	}
}
