"""What every route is made with: the route table, credentials, parsing and paging."""
