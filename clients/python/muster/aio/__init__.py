"""What is particular to asyncio. The logic is that of the threaded client."""
