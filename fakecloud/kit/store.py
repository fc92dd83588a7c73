"""Holds a cloud's resources, and keeps their names and the references between them sound."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TypeVar

from fakecloud.kit.refusals import InUse, NameInUse, NotFound
from fakecloud.kit.resources import Resource

R = TypeVar("R", bound=Resource)


class Store:
    def __init__(self, new_id: Callable[[Resource], str]) -> None:
        self._new_id = new_id
        self._serials = itertools.count(1)
        self._kinds: defaultdict[str, dict[str, Resource]] = defaultdict(dict)
        self.added: list[Resource] = []
        """What has been added since the call at hand began."""

    def add(self, resource: R, *, unique_name: bool = False) -> R:
        """With `unique_name`, this raises NameInUse if one of its kind has its name."""
        kind = resource.kind
        if unique_name and self.named(kind, resource.name):
            raise NameInUse(f"the {kind} name {resource.name} is already in use", kind=kind)
        resource.serial = next(self._serials)
        resource.id = resource.id or self._new_id(resource)
        if resource.id in self._kinds[kind]:
            raise NameInUse(f"the {kind} {resource.id} already exists", kind=kind)
        self._kinds[kind][resource.id] = resource
        self.added.append(resource)
        if resource.owner:
            resource.owner.children.append(resource)
        return resource

    def all(self, kind: str) -> list[Resource]:
        """Returns the oldest first."""
        return list(self._kinds[kind].values())

    def everything(self) -> list[Resource]:
        return [each for kind in self._kinds.values() for each in kind.values()]

    def find(self, kind: str, key: object) -> Resource | None:
        """`key` is an ID, as text or as a number."""
        return self._kinds[kind].get(str(key))

    def get(self, kind: str, key: object) -> Resource:
        if found := self.find(kind, key):
            return found
        raise NotFound(f"the {kind} {key} was not found", kind=kind)

    def named(self, kind: str, name: str) -> Resource | None:
        return next((each for each in self._kinds[kind].values() if each.name == name), None)

    def adopt(self, owner: Resource, resource: Resource) -> None:
        """Gives an owner to a resource that was made with none, such as a disk that is to go with its machine."""
        resource.owner = owner
        owner.children.append(resource)

    def users(self, resource: Resource) -> list[Resource]:
        """Returns those that use it or something that it owns, and would outlive it."""
        going = set(_with_children(resource))
        return [each for each in self.everything() if each not in going and not going.isdisjoint(each.uses)]

    def remove(self, resource: Resource, *, force: bool = False) -> None:
        """Removes what it owns too. If it has users, this raises InUse, or with `force` takes it from them."""
        users = self.users(resource)
        if users and not force:
            message = f"the {resource.kind} {resource.id} is in use by the {users[0].kind} {users[0].id}"
            raise InUse(message, kind=resource.kind)
        going = set(_with_children(resource))
        for user in users:
            user.uses = [each for each in user.uses if each not in going]
        for each in going:
            if self._kinds[each.kind].get(each.id) is each:  # Another may have been given its ID since.
                del self._kinds[each.kind][each.id]
        if resource.owner and resource in resource.owner.children:
            resource.owner.children.remove(resource)


def _with_children(resource: Resource) -> Iterator[Resource]:
    yield resource
    for child in resource.children:
        yield from _with_children(child)
