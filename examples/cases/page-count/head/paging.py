PAGE_SIZE = 20


def page(items: list[str], number: int) -> list[str]:
    """The items of one page. Pages count from 1."""
    start = (number - 1) * PAGE_SIZE
    return items[start : start + PAGE_SIZE]


def all_pages(items: list[str]) -> list[list[str]]:
    count = len(items) // PAGE_SIZE
    return [page(items, number) for number in range(1, count + 1)]
