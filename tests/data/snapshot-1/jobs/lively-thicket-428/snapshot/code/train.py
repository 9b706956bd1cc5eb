import words

print(words.TEXT)
