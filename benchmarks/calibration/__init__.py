"""Does each interval cover what it names, and does each alarm sound only when it should?"""
