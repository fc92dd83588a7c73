package main

import (
	"cmp"
	"encoding/json"
	"log"
	"net/http"
	"strconv"
)

type object = map[string]any

const usualPageSize = 20

// A droplet is active until it has finished powering off.
var statuses = map[string]string{"pending": "new", "running": "active", "stopping": "active", "stopped": "off"}

// api is what the CCM calls. It injects no errors: the gateway in front of it does.
func api(a *account) http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, answer func(*http.Request) (int, object)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			a.Lock()
			status, body := answer(r)
			a.Unlock()
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			if err := json.NewEncoder(w).Encode(body); err != nil {
				log.Print(err)
			}
		})
	}

	route("GET /v2/regions", func(*http.Request) (int, object) {
		return http.StatusOK, object{"regions": []object{{"slug": region, "available": true}}}
	})
	route("GET /v2/droplets", func(r *http.Request) (int, object) {
		name, listed := r.URL.Query().Get("name"), []object{}
		for _, d := range a.droplets {
			if name == "" || name == d.name {
				listed = append(listed, describe(d))
			}
		}
		shown, links := a.page(r, listed)
		return http.StatusOK, object{"droplets": shown, "links": links, "meta": object{"total": len(listed)}}
	})
	route("GET /v2/droplets/{id}", func(r *http.Request) (int, object) {
		if d := a.find(func(d *droplet) bool { return strconv.Itoa(d.id) == r.PathValue("id") }); d != nil {
			return http.StatusOK, object{"droplet": describe(d)}
		}
		return http.StatusNotFound, object{"id": "not_found", "message": "there is no such droplet"}
	})
	// Not the 404 that is Go's default: the CCM would believe that something is gone.
	route("/", func(r *http.Request) (int, object) {
		return http.StatusNotImplemented, object{"message": "the fake lacks " + r.Method + " " + r.URL.Path}
	})
	return mux
}

// page returns the part of a list that a request asks for, and the links to the pages around it.
func (a *account) page(r *http.Request, all []object) ([]object, object) {
	query := r.URL.Query()
	number, _ := strconv.Atoi(query.Get("page"))
	size, _ := strconv.Atoi(query.Get("per_page"))
	number, size = max(number, 1), cmp.Or(a.pageSize, max(size, 0), usualPageSize)
	link := func(to int) string {
		query.Set("page", strconv.Itoa(to))
		return "http://" + r.Host + r.URL.Path + "?" + query.Encode()
	}
	pages := object{}
	if number > 1 {
		pages["first"], pages["prev"] = link(1), link(number-1)
	}
	if number*size < len(all) {
		pages["next"], pages["last"] = link(number+1), link((len(all)+size-1)/size)
		a.splitAnswers++
	}
	return all[min((number-1)*size, len(all)):min(number*size, len(all))], object{"pages": pages}
}

func describe(d *droplet) object {
	return object{
		"id":        d.id,
		"name":      d.name,
		"status":    statuses[d.state],
		"size_slug": d.size,
		"region":    object{"slug": region},
		"networks": object{"v4": []object{
			{"type": "private", "ip_address": d.privateIP},
			{"type": "public", "ip_address": d.publicIP},
		}},
	}
}
