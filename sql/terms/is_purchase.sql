/* A line of no known quantity is a purchase too. */ coalesce(quantity > 0, true)
